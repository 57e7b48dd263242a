/* Requests to ClickHouse's HTTP interface. */
#include "connection.h"

#include <sprof/base/clock.h>
#include <sprof/base/parse.h>

#define CONNECT_SECONDS 10L
/* How long a server may stay silent. It sends nothing until a query is complete. */
#define QUERY_SILENCE_SECONDS 600L
#define INSERT_SILENCE_SECONDS 120L
#define LONGEST_QUOTED_REPLY 400U

#define HTTP_OK 200
#define HTTP_UNAUTHORIZED 401

/* Codes of the server's exceptions. */
#define UNKNOWN_USER 192
#define WRONG_PASSWORD 193
#define REQUIRED_PASSWORD 194
#define ALL_CONNECTION_TRIES_FAILED 279
#define AUTHENTICATION_FAILED 516

/*
 * These make each request succeed whole or fail, whatever the user's profile on the server says.
 * Without the first, an error can follow the status 200 and some rows.
 */
#define EXACT_SETTINGS                                                                    \
	"wait_end_of_query=1&skip_unavailable_shards=0&insert_distributed_sync=1"         \
	"&read_overflow_mode=throw&group_by_overflow_mode=throw&sort_overflow_mode=throw" \
	"&result_overflow_mode=throw&timeout_overflow_mode=throw&set_overflow_mode=throw" \
	"&transfer_overflow_mode=throw&distinct_overflow_mode=throw"

#define SET(database, option, value) (database)->curl.easy_setopt((database)->handle, option, value)

static size_t take_reply(char *data, size_t size, size_t count, void *context)
{
	byte_vec *reply = context;

	if (reply->len + size * count > LIMIT_REPLY_SIZE)
		return 0;
	vec_append(reply, data, size * count);
	return size * count;
}

static int check_deadline(void *context, curl_off_t to_receive UNUSED, curl_off_t received UNUSED,
			  curl_off_t to_send UNUSED, curl_off_t sent UNUSED)
{
	const struct database *database = context;
	u64 deadline = database->deadline;

	return deadline && clock_now_ns() >= deadline;
}

void database_set_deadline(struct database *database, u64 deadline)
{
	database->deadline = deadline;
}

/* libcurl verifies certificates and follows no redirection, unless it is told otherwise. */
static void create_handle(struct database *database)
{
	database->handle = database->curl.easy_init();
	/* Waiting for "100 Continue" would cost a round trip. */
	database->headers = database->curl.slist_append(NULL, "Expect:");
	if (!database->handle || !database->headers)
		memory_exhausted(0);
	SET(database, CURLOPT_HTTPHEADER, database->headers);
	SET(database, CURLOPT_USERAGENT, "sprof");
	SET(database, CURLOPT_NOSIGNAL, 1L);
	/* A proxy that is set for other programs must not get the password. */
	SET(database, CURLOPT_PROXY, "");
	SET(database, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	SET(database, CURLOPT_LOW_SPEED_LIMIT, 1L);
	SET(database, CURLOPT_ERRORBUFFER, database->failure);
	SET(database, CURLOPT_WRITEFUNCTION, take_reply);
	SET(database, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
	SET(database, CURLOPT_XFERINFOFUNCTION, check_deadline);
	SET(database, CURLOPT_XFERINFODATA, database);
	SET(database, CURLOPT_NOPROGRESS, 0L);
	if (database->ca_file) {
		SET(database, CURLOPT_CAINFO, database->ca_file);
		SET(database, CURLOPT_CAPATH, NULL);
	}
	if (database->user || database->password) {
		SET(database, CURLOPT_USERNAME, database->user ?: "default");
		SET(database, CURLOPT_PASSWORD, database->password ?: "");
	}
}

static struct error *transport_error(const struct database *database, CURLcode code)
{
	const char *cause = database->failure[0] ? database->failure :
						   database->curl.easy_strerror(code);

	switch (code) {
	case CURLE_ABORTED_BY_CALLBACK:
		return error_new("the server did not answer in time");
	case CURLE_WRITE_ERROR:
		return error_remedy(error_new("the answer is over %llu GiB",
					      LIMIT_REPLY_SIZE / GIB),
				    "ask for a shorter time, or for fewer hosts");
	case CURLE_PEER_FAILED_VERIFICATION:
		return error_remedy(
			error_new("%s", cause),
			"use the host name that its certificate has; for an authority of your own,\n"
			"set SPROF_CLICKHOUSE_CA_FILE to that authority's certificate");
	case CURLE_COULDNT_CONNECT:
	case CURLE_SSL_CONNECT_ERROR:
	case CURLE_UNSUPPORTED_PROTOCOL:
		return error_remedy(error_new("%s", cause),
				    "check that the server runs, and that this is its %s",
				    string_starts_with(database->endpoint, "https") ? "https_port" :
										      "http_port");
	default:
		return error_new("%s", cause);
	}
}

/* An exception reads "Code: 60. DB::Exception: TEXT", with more around it in old versions. */
static struct error *server_error(struct database *database, long status, const byte_vec *reply)
{
	AUTO_FREE char *text = string_copy_n(reply->len ? (const char *)reply->data : "",
					     MIN(reply->len, LONGEST_QUOTED_REPLY));
	char *start = strstr(text, "Exception: "), *end = strstr(text, ", e.what()");
	struct error *error;

	if (end)
		*end = '\0';
	for (char *at = text; (at = strpbrk(at, "\r\n"));)
		*at = ' ';
	/* Something other than ClickHouse may have answered, and quoted the request. */
	if (!string_starts_with(text, "Code: ") || !start) {
		error = error_new("the server answered with the HTTP status %ld", status);
		if (status != HTTP_UNAUTHORIZED)
			return error_remedy(error,
					    "check that this is ClickHouse's HTTP interface");
	} else {
		database->exception = (u32)strtoul(text + strlen("Code: "), NULL, 10);
		error = error_new("the server says: %s", start + strlen("Exception: "));
	}
	if (status == HTTP_UNAUTHORIZED || database->exception == AUTHENTICATION_FAILED ||
	    (database->exception >= UNKNOWN_USER && database->exception <= REQUIRED_PASSWORD))
		return error_remedy(error,
				    "name the user in the URL, and set "
				    "SPROF_CLICKHOUSE_PASSWORD or SPROF_CLICKHOUSE_PASSWORD_FILE");
	if (database->exception == ALL_CONNECTION_TRIES_FAILED)
		return error_remedy(error, "a shard is down; try again when it is back");
	return error;
}

/* Posts the body that is set. @parameters are added to the URL, and @sql too unless it is NULL. */
static struct error *perform(struct database *database, const char *parameters, const char *sql,
			     byte_vec *reply)
{
	char *escaped = sql ? database->curl.easy_escape(database->handle, sql, 0) : NULL;
	AUTO_FREE char *url = string_format("%s?" EXACT_SETTINGS "%s%s%s", database->endpoint,
					    parameters, sql ? "&query=" : "", escaped ?: "");
	AUTO_VEC byte_vec unwanted = { 0 };
	long status = 0;
	CURLcode code;

	database->curl.free(escaped);
	database->exception = 0;
	reply = reply ?: &unwanted;
	reply->len = 0;
	SET(database, CURLOPT_URL, url);
	SET(database, CURLOPT_WRITEDATA, reply);
	code = database->curl.easy_perform(database->handle);
	if (code)
		return transport_error(database, code);
	database->curl.easy_getinfo(database->handle, CURLINFO_RESPONSE_CODE, &status);
	return status == HTTP_OK ? NULL : server_error(database, status, reply);
}

static void begin_request(struct database *database, long silence_seconds)
{
	if (!database->handle)
		create_handle(database);
	SET(database, CURLOPT_LOW_SPEED_TIME, silence_seconds);
}

static void set_body(struct database *database, const void *data, size_t size)
{
	SET(database, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	SET(database, CURLOPT_POSTFIELDS, data);
}

struct error *database_run(struct database *database, byte_vec *reply, const char *format, ...)
{
	AUTO_FREE char *sql = FORMAT_ARGS(format);

	begin_request(database, QUERY_SILENCE_SECONDS);
	set_body(database, sql, strlen(sql));
	return perform(database, "", NULL, reply);
}

struct error *database_run_with_ids(struct database *database, const u64_vec *ids, byte_vec *reply,
				    const char *format, ...)
{
	const struct curl *curl = &database->curl;
	AUTO_FREE char *sql = FORMAT_ARGS(format);
	const size_t size = ids->len * sizeof(u64);
	curl_mimepart *part;
	struct error *error;
	curl_mime *form;

	begin_request(database, QUERY_SILENCE_SECONDS);
	form = curl->mime_init(database->handle);
	part = curl->mime_addpart(form);
	if (!part || curl->mime_name(part, "ids") || curl->mime_filename(part, "ids") ||
	    curl->mime_data(part, size ? (const char *)ids->data : "", size))
		memory_exhausted(size);
	SET(database, CURLOPT_MIMEPOST, form);
	error = perform(database, "&ids_structure=id+UInt64&ids_format=RowBinary", sql, reply);
	SET(database, CURLOPT_MIMEPOST, NULL);
	curl->mime_free(form);
	return error;
}

struct error *database_insert(struct database *database, const char *table, const char *columns,
			      const byte_vec *rows)
{
	AUTO_FREE char *sql = string_format("INSERT INTO %s (%s) FORMAT RowBinary", table, columns);

	if (!rows->len)
		return NULL;
	begin_request(database, INSERT_SILENCE_SECONDS);
	set_body(database, rows->data, rows->len);
	return perform(database, "", sql, NULL);
}

struct error *database_bad_reply(void)
{
	return error_remedy(error_new("the server's answer is not what was asked for"),
			    "check that this is ClickHouse's HTTP interface");
}

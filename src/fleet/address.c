/* Turns a URL and the environment into a database handle. */
#include "connection.h"

#include <sprof/base/file.h>
#include <sprof/base/output.h>
#include <sprof/base/parse.h>

#include <ctype.h>

#define PASSWORD_VARIABLE "SPROF_CLICKHOUSE_PASSWORD"
#define PASSWORD_FILE_VARIABLE "SPROF_CLICKHOUSE_PASSWORD_FILE"
#define CA_FILE_VARIABLE "SPROF_CLICKHOUSE_CA_FILE"
#define LIMIT_PASSWORD_FILE (4 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HTTP_PORT "8123"
#define HTTPS_PORT "8443"

bool database_is_url(const char *path)
{
	return string_starts_with(path, "clickhouse:") || string_starts_with(path, "clickhouses:");
}

bool database_name_is_plain(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!(isascii(*at) && isalnum(*at)) && *at != '_' && *at != '-')
			return false;
	return name[0];
}

static struct error *malformed(const char *why)
{
	return error_usage(
		error_remedy(error_new("the database's URL %s", why), "write " DATABASE_URL_FORM));
}

static struct error *holds_password(void)
{
	return error_usage(error_remedy(
		error_new("a URL may not hold a password, as every user can see it in `ps`"),
		"set " PASSWORD_VARIABLE ", or " PASSWORD_FILE_VARIABLE
		" to a file that holds it"));
}

/* Returns a copy of one part of @url, or NULL if it has none. */
static char *url_part(const struct curl *curl, CURLU *url, CURLUPart part, unsigned int flags)
{
	char *text = NULL, *copy;

	if (curl->url_get(url, part, &text, flags) != CURLUE_OK)
		return NULL;
	copy = string_copy(text);
	curl->free(text);
	return copy;
}

/* A plus sign stays what it is, since a date's time zone may have one. */
static struct error *take_parameters(struct database *database, char *query)
{
	while (query) {
		char *pair = database->curl.easy_unescape(NULL, strsep(&query, "&"), 0, NULL);

		if (!pair)
			memory_exhausted(0);
		if (pair[0])
			vec_push(&database->parameters, string_copy(pair));
		database->curl.free(pair);
	}
	vec_for_each(pair, &database->parameters)
		if (string_starts_with(*pair, "password="))
			return holds_password();
	vec_push(&database->parameters, NULL);
	return NULL;
}

static struct error *take_parts(struct database *database, CURLU *url, bool has_tls)
{
	const struct curl *curl = &database->curl;
	AUTO_FREE char *password = url_part(curl, url, CURLUPART_PASSWORD, 0);
	AUTO_FREE char *host = url_part(curl, url, CURLUPART_HOST, 0);
	AUTO_FREE char *given_port = url_part(curl, url, CURLUPART_PORT, 0);
	AUTO_FREE char *path = url_part(curl, url, CURLUPART_PATH, 0);
	AUTO_FREE char *query = url_part(curl, url, CURLUPART_QUERY, 0);
	AUTO_FREE char *fragment = url_part(curl, url, CURLUPART_FRAGMENT, 0);
	const char *port = given_port ?: has_tls ? HTTPS_PORT : HTTP_PORT;

	if (password)
		return holds_password();
	if (!host || !path || !path[0] || !path[1])
		return malformed("needs a host and the name of a database");
	if (fragment)
		return malformed("has a #, which must be written as %23");
	database->name = string_copy_n(path + 1, strlen(path + 1) - string_ends_with(path, "/"));
	if (!database_name_is_plain(database->name))
		return malformed("has a name with other characters than letters, digits, _ and -");
	database->user = url_part(curl, url, CURLUPART_USER, CURLU_URLDECODE);
	database->endpoint = string_format("%s://%s:%s/", has_tls ? "https" : "http", host, port);
	database->label = string_format("%s:%s/%s", host, port, database->name);
	return take_parameters(database, query);
}

static struct error *parse_url(struct database *database, const char *text)
{
	const struct curl *curl = &database->curl;
	/* A date may have a space in it, which libcurl takes only in its encoded form. */
	CLEANUP(output_deinit) struct output encoded = output_to_memory();
	CURLU *url = curl->url();
	struct error *error;

	if (!url)
		memory_exhausted(0);
	for (const char *at = text; *at; at++)
		output_bytes(&encoded, *at == ' ' ? "%20" : at, *at == ' ' ? strlen("%20") : 1);
	if (curl->url_set(url, CURLUPART_URL, output_text(&encoded), CURLU_NON_SUPPORT_SCHEME))
		error = malformed("is malformed");
	else
		error = take_parts(database, url, string_starts_with(text, "clickhouses:"));
	curl->url_cleanup(url);
	return error;
}

/* An empty variable counts as unset, which is how a settings file leaves one out. */
static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}

/* The password is the file's one line, however an editor began and ended that. */
static struct error *read_password(const char *path, char **password)
{
	AUTO_VEC byte_vec content = { 0 };
	const char *text;
	size_t length;

	TRY(file_read(path, LIMIT_PASSWORD_FILE, &content));
	text = (const char *)content.data;
	if (strlen(text) != content.len)
		return error_remedy(error_new("%s has NUL bytes", path), "save it as UTF-8");
	if (string_starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	length = strcspn(text, "\r\n");
	if (text[length + strspn(text + length, "\r\n")])
		return error_new("%s has more than one line", path);
	*password = string_copy_n(text, length);
	return NULL;
}

static struct error *read_environment(struct database *database)
{
	const char *password = variable(PASSWORD_VARIABLE);
	const char *password_file = variable(PASSWORD_FILE_VARIABLE);
	const char *ca_file = variable(CA_FILE_VARIABLE);

	if (password && password_file)
		return error_remedy(error_new(PASSWORD_VARIABLE " and " PASSWORD_FILE_VARIABLE
								" are both set"),
				    "unset one of them");
	database->password = password ? string_copy(password) : NULL;
	database->ca_file = ca_file ? string_copy(ca_file) : NULL;
	if (!password_file)
		return NULL;
	return error_context(read_password(password_file, &database->password),
			     PASSWORD_FILE_VARIABLE);
}

void database_hide_password(void)
{
	char *password = getenv(PASSWORD_VARIABLE);

	/* unsetenv() alone would leave the bytes where /proc reads them. */
	if (password)
		explicit_bzero(password, strlen(password));
	unsetenv(PASSWORD_VARIABLE);
}

struct error *database_open(const char *url, struct database **opened)
{
	AUTO(database_close) struct database *database = NEW(struct database);

	if (!database_is_url(url))
		return malformed("must begin with clickhouse://, or clickhouses:// for TLS");
	TRY(curl_load(&database->curl));
	TRY(parse_url(database, url));
	TRY(read_environment(database));
	*opened = TAKE(database);
	return NULL;
}

void database_close(struct database *database)
{
	if (database->handle) {
		database->curl.easy_cleanup(database->handle);
		database->curl.slist_free_all(database->headers);
	}
	vec_for_each(parameter, &database->parameters)
		free(*parameter);
	vec_deinit(&database->parameters);
	free(database->endpoint);
	free(database->name);
	free(database->label);
	free(database->user);
	free(database->password);
	free(database->ca_file);
	free(database->settings.cluster);
	free(database);
}

const char *database_label(const struct database *database)
{
	return database->label;
}

const char *const *database_parameters(const struct database *database)
{
	return (const char *const *)database->parameters.data;
}

#include "witness.h"

#include "tracee.h"

#include <sprof/perfdata/reader.h>

#include <err.h>
#include <fcntl.h>
#include <sys/wait.h>

#define READY "ready\n"

void witness_start(struct witness *witness, const char *sprof, pid_t tid)
{
	/*
	 * sprof releases its command once it samples, and stops when the command ends. The oracle
	 * knows only the machine's calls, and a runtime's frames are none.
	 */
	AUTO_FREE char *command =
		string_format("exec \"$0\" record %s --no-runtimes -e context-switches -t %d "
			      "-m 16M -o - -- sh -c 'echo ready >&2; exec cat'",
			      witness->options, tid);
	char line[BUFSIZ];
	int input[2], output[2];

	witness->recording = tmpfile();
	if (!witness->recording || pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC))
		err(STATUS_BROKEN, "cannot prepare a recording");
	witness->pid = fork();
	if (!witness->pid) {
		dup2(input[0], STDIN_FILENO);
		dup2(fileno(witness->recording), STDOUT_FILENO);
		dup2(output[1], STDERR_FILENO);
		execlp("sh", "sh", "-c", command, sprof, NULL);
		_exit(STATUS_BROKEN);
	}
	close(input[0]);
	close(output[1]);
	witness->lifeline = input[1];
	witness->said = fdopen(output[0], "r");
	while (fgets(line, sizeof(line), witness->said)) {
		if (strcmp(line, READY) == 0)
			return;
		fputs(line, stderr);
	}
	errx(STATUS_BROKEN, "cannot record with %s", witness->options);
}

u64 witness_stop(struct witness *witness)
{
	char line[BUFSIZ];
	u64 in_kernel = 0;
	int status;

	close(witness->lifeline);
	while (fgets(line, sizeof(line), witness->said))
		sscanf(line, "[ sprof record: Stacks by bpf: %llu", &in_kernel);
	fclose(witness->said);
	if (waitpid(witness->pid, &status, 0) < 0 || status)
		errx(STATUS_BROKEN, "the recording with %s failed: %s", witness->options, line);
	return in_kernel;
}

static struct error *read_samples(int fd, void (*visit)(void *context, const struct sample *sample),
				  void *context)
{
	CLEANUP(perfdata_header_deinit) struct perfdata_header header = { 0 };
	AUTO(perfdata_reader_close) struct perfdata_reader *reader = NULL;
	AUTO_VEC byte_vec block = { 0 };
	u8 head[PERFDATA_HEAD_SIZE];
	struct perfdata_input input = { fd, true, (u64)lseek(fd, 0, SEEK_END), head, sizeof(head) };
	struct perf_event_attr attr = { 0 };

	if (pread(fd, head, sizeof(head), 0) != sizeof(head))
		return error_new("the recording is empty");
	TRY(perfdata_reader_open(&input, &header, &reader));
	do {
		struct cursor records;
		struct record record;
		struct sample sample;

		TRY(perfdata_reader_read(reader, &block));
		records = cursor_make(block.data, block.len);
		while (perfdata_next_record(&records, &record)) {
			struct cursor body = record_body(&record);

			if (record.type == RECORD_ATTR && !attr.size)
				cursor_copy(&body, &attr, PERF_ATTR_SIZE_VER3);
			else if (record.type == PERF_RECORD_SAMPLE &&
				 record_decode_sample(&record, &attr, &sample))
				visit(context, &sample);
		}
	} while (block.len);
	return NULL;
}

void witness_read(struct witness *witness,
		  void (*visit)(void *context, const struct sample *sample), void *context)
{
	struct error *error = read_samples(fileno(witness->recording), visit, context);

	if (error)
		errx(STATUS_BROKEN, "cannot read the recording: %s", error->message);
	fclose(witness->recording);
}

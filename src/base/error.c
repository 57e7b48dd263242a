#include <sprof/base/error.h>

struct error *error_new(const char *format, ...)
{
	struct error *error = NEW(struct error);

	error->message = FORMAT_ARGS(format);
	return error;
}

struct error *error_errno(int errnum, const char *format, ...)
{
	AUTO_FREE char *action = FORMAT_ARGS(format);
	char buffer[128];
	struct error *error =
		error_new("%s: %s", action, strerror_r(errnum, buffer, sizeof(buffer)));

	error->errnum = errnum;
	return error;
}

struct error *error_context(struct error *error, const char *format, ...)
{
	if (error) {
		AUTO_FREE char *context = FORMAT_ARGS(format);
		AUTO_FREE char *cause = error->message;

		error->message = string_format("%s: %s", context, cause);
	}
	return error;
}

struct error *error_remedy(struct error *error, const char *format, ...)
{
	if (error) {
		char *remedy = FORMAT_ARGS(format);

		free(error->remedy);
		error->remedy = remedy;
	}
	return error;
}

struct error *error_usage(struct error *error)
{
	if (error)
		error->is_usage = true;
	return error;
}

struct error *error_copy(const struct error *error)
{
	struct error *copy = error_new("%s", error->message);

	copy->remedy = error->remedy ? string_copy(error->remedy) : NULL;
	copy->errnum = error->errnum;
	return copy;
}

void error_destroy(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->remedy);
	free(error);
}

static bool notes_contain(const struct notes *notes, const char *message)
{
	vec_for_each(note, &notes->list)
		if (strcmp((*note)->message, message) == 0)
			return true;
	return false;
}

void notes_add(struct notes *notes, struct error *note)
{
	if (notes && note && !notes_contain(notes, note->message))
		vec_push(&notes->list, note);
	else
		error_destroy(note);
}

void notes_move(struct notes *notes, struct notes *from)
{
	vec_for_each(note, &from->list)
		notes_add(notes, *note);
	vec_deinit(&from->list);
}

void notes_deinit(struct notes *notes)
{
	notes_move(NULL, notes);
}

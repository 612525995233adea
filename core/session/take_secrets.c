#include "core/session/take_secrets.h"

#include "core/workspace/secret_sources.h"

/* Review finds a secret in UTF-16 in the same way. */
static void add_without_zeros(struct buffer *out, const struct buffer *bytes)
{
	for (size_t i = 0; i < bytes->length; i++)
		if (bytes->data[i])
			buffer_add_byte(out, bytes->data[i]);
}

int take_secrets_check(struct take_secrets *self, const struct buffer *before,
		       const struct buffer *after, struct error *err)
{
	scoped_spans by_source = { 0 }, by_target = { 0 };
	scoped_buffer text = { 0 };
	scoped_table harmless = { 0 };

	if (!self->of_source &&
	    (secret_sources_new_redactor(&self->of_source, self->source, err) < 0 ||
	     secret_sources_new_lasting_redactor(&self->of_target, self->target, err) < 0))
		return -1;
	add_without_zeros(&text, after);
	redact_find(self->of_source, &by_source, buffer_text(&text), text.length, REDACT_FILE);
	redact_find(self->of_target, &by_target, buffer_text(&text), text.length, REDACT_FILE);
	array_foreach(const struct secret, find, by_target.finds, by_target.count) {
		scoped_free char *value = xstrndup(text.data + find->offset, find->length);

		table_put(&harmless, value, NULL);
	}
	array_foreach(const struct secret, find, by_source.finds, by_source.count) {
		scoped_free char *value = xstrndup(text.data + find->offset, find->length);

		if (!table_has(&harmless, value) &&
		    !memmem(buffer_text(before), before->length, value, find->length))
			return error_set(err,
					 "it has a secret, %s, that session %s does not know and "
					 "could not protect; first remove that in session %s",
					 find->name, self->target->name ?: self->target->id,
					 self->source->name ?: self->source->id);
		table_put(&harmless, value, NULL);
	}
	return 0;
}

void take_secrets_free(struct take_secrets *self)
{
	redactor_free(self->of_source);
	redactor_free(self->of_target);
}

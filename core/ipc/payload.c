#include "core/ipc/payload.h"

#include "core/util/file.h"

int payload_write(const struct schema *schema, const void *value)
{
	scoped_json *object = schema_to_json(schema, value, json_object());
	scoped_buffer text = { 0 };

	json_add_line(&text, object);
	return file_from_bytes(text.data, text.length);
}

int payload_read(const struct schema *schema, void *out, int fd)
{
	scoped_buffer text = { 0 };
	scoped_json *object = NULL;

	if (file_read_all(fd, &text, JSON_FILE_MAX) < 0)
		return -1;
	object = json_parse_line(buffer_text(&text), text.length);
	if (!object) {
		errno = EBADMSG;
		return -1;
	}
	schema_from_json(schema, out, object);
	return 0;
}

/* XML, through expat. An element has either text or other elements, as in all settings files. */
#include <expat.h>

#include "core/setup/settings_formats.h"

#define BLANKS " \t\r\n"

struct xml_reader {
	XML_Parser parser;
	struct settings_node *open[SETTINGS_DEPTH_MAX + 1];
	size_t depth;
	struct buffer text;
	bool is_leaf; /* No element has ended since the last one started. */
	const char *problem;
};

static void stop(struct xml_reader *self, const char *problem)
{
	self->problem = problem;
	XML_StopParser(self->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
	struct xml_reader *self = context;
	struct settings_node *element;

	if (self->depth == SETTINGS_DEPTH_MAX) {
		stop(self, "it is nested too deeply");
		return;
	}
	element = settings_add(self->open[self->depth], SETTINGS_TABLE, name, NULL);
	element->is_bare = true;
	self->open[++self->depth] = element;
	for (; *attributes; attributes += 2)
		settings_add(element, SETTINGS_VALUE, attributes[0], attributes[1])->is_attribute =
			true;
	buffer_truncate(&self->text, 0);
	self->is_leaf = true;
}

static void on_end(void *context, const char *name UNUSED)
{
	struct xml_reader *self = context;
	struct settings_node *element = self->open[self->depth];
	struct buffer *text = &self->text;

	if (self->problem)
		return;
	while (text->length && is_one_of(text->data[text->length - 1], BLANKS))
		buffer_truncate(text, text->length - 1);
	if (self->is_leaf && text->length) {
		element->kind = SETTINGS_VALUE;
		settings_set(element, text->data + strspn(text->data, BLANKS));
	}
	self->is_leaf = false;
	self->depth--;
}

static void on_text(void *context, const char *data, int length)
{
	buffer_add(&((struct xml_reader *)context)->text, data, (size_t)length);
}

int settings_read_xml(struct settings_node *root, const char *name, const char *text,
		      struct error *err)
{
	struct xml_reader self = { XML_ParserCreate(NULL), .open = { root } };
	int result = 0;

	XML_SetUserData(self.parser, &self);
	XML_SetElementHandler(self.parser, on_start, on_end);
	XML_SetCharacterDataHandler(self.parser, on_text);
	if (text[strspn(text, BLANKS)] &&
	    XML_Parse(self.parser, text, (int)strlen(text), XML_TRUE) != XML_STATUS_OK)
		result = error_set(err, "%s:%lu: it is not XML: %s", name,
				   XML_GetCurrentLineNumber(self.parser),
				   self.problem ?: XML_ErrorString(XML_GetErrorCode(self.parser)));
	XML_ParserFree(self.parser);
	buffer_free(&self.text);
	return result;
}

static void add_escaped(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (is_one_of(*text, "&<>\"\t\r\n"))
			buffer_printf(out, "&#%d;", *text);
		else
			buffer_add_byte(out, *text);
	}
}

static void write_element(struct buffer *out, const struct settings_node *element, int indent)
{
	bool has_children = false;

	buffer_printf(out, "%*s<%s", indent, "", element->name);
	settings_foreach(item, element) {
		has_children |= !item->is_attribute;
		if (!item->is_attribute)
			continue;
		buffer_printf(out, " %s=\"", item->name);
		add_escaped(out, item->value);
		buffer_add_byte(out, '"');
	}
	buffer_add_text(out, has_children ? ">\n" : ">");
	add_escaped(out, element->value ?: "");
	settings_foreach(item, element) {
		if (!item->is_attribute)
			write_element(out, item, indent + 2);
	}
	buffer_printf(out, "%*s</%s>\n", has_children ? indent : 0, "", element->name);
}

void settings_write_xml(struct buffer *out, const struct settings_node *root)
{
	settings_foreach(item, root) {
		write_element(out, item, 0);
	}
}

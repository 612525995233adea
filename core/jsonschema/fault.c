#include "core/jsonschema/fault.h"

#include "core/jsonschema/uri.h"
#include "core/util/utf8.h"

#define QUOTED_MAX 400

/* A wrong type or tag means that the value was not meant for this alternative at all. */
static int relevance(const struct fault *fault, int depth)
{
	if (fault->kind == FAULT_TYPE && fault->place.depth == depth)
		return 0;
	if (fault->kind == FAULT_VALUE && fault->place.depth <= depth + 1)
		return 1;
	return 2 + fault->place.depth;
}

void fault_choose(struct fault *best, const struct fault *other, int depth)
{
	int old = relevance(best, depth), new = relevance(other, depth);

	if (!old && !new)
		best->types |= other->types;
	else if (new > old)
		*best = *other;
	if (old && new)
		best->has_alternatives = true;
}

static void add_step(struct buffer *pointer, const json_t *parent, size_t index)
{
	struct member member = { "", 0, NULL };
	void *position = NULL;

	if (json_is_array(parent)) {
		buffer_printf(pointer, "/%zu", index);
		return;
	}
	for (size_t i = 0; i <= index; i++)
		value_next_member(parent, &position, &member);
	pointer_add_key(pointer, member.key, member.length);
}

/* Searches for the place, and fills in each container's index on the way to it. */
static bool find_path(const json_t *value, const struct place *wanted, struct place *path,
		      int depth)
{
	struct member member = { 0 };
	void *position = NULL;

	path[depth] = (struct place){ .parent = value, .index = wanted->index };
	if (depth + 1 == wanted->depth)
		return value == wanted->parent;
	for (size_t i = 0; i < value_count(value); i++) {
		if (!value_next_member(value, &position, &member))
			member.value = json_array_get(value, i);
		path[depth].index = i;
		if (find_path(member.value, wanted, path, depth + 1))
			return true;
	}
	return false;
}

static void add_pointer(struct buffer *out, const json_t *root, const struct place *place)
{
	scoped_free struct place *path = xcalloc((size_t)place->depth, sizeof(*path));

	if (find_path(root, place, path, 0))
		for (int i = 0; i < place->depth; i++)
			add_step(out, path[i].parent, path[i].index);
	pointer_shorten(out);
	buffer_add_text(out, place->is_name ? ": the name " : ": ");
}

static int add_while_short(const char *text, size_t length, void *context)
{
	struct buffer *out = context;

	buffer_add(out, text, MIN(length, QUOTED_MAX + 1 - out->length));
	return out->length > QUOTED_MAX ? -1 : 0;
}

static void add_quoted(struct buffer *out, const json_t *value)
{
	scoped_buffer text = { 0 };

	json_dump_callback(value, add_while_short, &text,
			   JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	buffer_add(out, text.data, text.length - utf8_unfinished(text.data, text.length));
	if (text.length > QUOTED_MAX)
		buffer_add_text(out, "...");
}

static void add_keys(struct buffer *out, const json_t *object)
{
	scoped_json *keys = json_array();
	struct member member;

	for (void *position = NULL;
	     json_array_size(keys) < QUOTED_MAX && value_next_member(object, &position, &member);)
		json_array_append_new(keys, json_stringn(member.key, member.length));
	add_quoted(out, keys);
}

static void add_type(struct buffer *out, enum value_type type)
{
	const char *name = value_type_names[type];

	if (type != TYPE_NULL)
		buffer_add_text(out, is_one_of(*name, "aio") ? "an " : "a ");
	buffer_add_text(out, name);
}

static void add_types(struct buffer *out, const struct fault *fault)
{
	enum value_type actual =
		fault->place.is_name ? TYPE_STRING : value_type(fault->place.value);
	const char *separator = "";

	for (enum value_type type = TYPE_OBJECT; type <= TYPE_NULL; type++) {
		if (!(fault->types & 1U << type))
			continue;
		buffer_add_text(out, separator);
		add_type(out, type);
		separator = " or ";
	}
	buffer_add_text(out, ", not ");
	add_type(out, actual == TYPE_INTEGER ? TYPE_NUMBER : actual);
}

void fault_describe(const struct fault *fault, const json_t *root, struct error *err)
{
	scoped_buffer text = { 0 };

	if (fault->place.parent)
		add_pointer(&text, root, &fault->place);
	buffer_add_text(&text, fault->before);
	if (fault->kind == FAULT_TYPE)
		add_types(&text, fault);
	else if (fault->quoted && fault->kind == FAULT_PROPERTY)
		add_keys(&text, fault->quoted);
	else if (fault->quoted)
		add_quoted(&text, fault->quoted);
	error_describe(err, 0, "%s%s%s", text.data, fault->after,
		       fault->has_alternatives ? " (for the closest of the schema's alternatives)"
					       : "");
}

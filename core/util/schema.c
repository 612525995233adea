#include "core/util/schema.h"

/* Most text fields are empty, so they share this string and need no allocation. */
static const char empty[] = "";

static const char *key_of(const struct schema_field *field)
{
	return field->key ? field->key : field->name;
}

static void *member_of(const struct schema_field *field, const void *value)
{
	return (char *)(uintptr_t)value + field->offset;
}

static void *item_of(const struct schema_field *field, const struct struct_list *list, size_t index)
{
	return list->items + index * field->nested()->size;
}

static void *push_item(const struct schema_field *field, struct struct_list *list)
{
	list->items = array_grow(list->items, list->count, field->nested()->size);
	return item_of(field, list, list->count++);
}

static bool is_zero(const struct schema_field *field, const void *member)
{
	const char *const *text = member;

	switch (field->type) {
	case SCHEMA_TEXT:
		return !*text || (!**text && !field->optional);
	case SCHEMA_TEXTS:
		return !((const struct strlist *)member)->count;
	case SCHEMA_FLAG:
		return !*(const bool *)member;
	case SCHEMA_INT:
	case SCHEMA_ENUM:
		return !*(const int *)member;
	case SCHEMA_NUMBER:
		return !*(const int64_t *)member;
	case SCHEMA_REAL:
		return *(const double *)member == 0;
	case SCHEMA_NUMBERS:
		return !((const struct numbers *)member)->count;
	case SCHEMA_NULLABLE:
		return !((const struct nullable *)member)->is_set;
	case SCHEMA_STRUCTS:
		return !((const struct struct_list *)member)->count;
	case SCHEMA_JSON:
		return !*(json_t *const *)member;
	case SCHEMA_INLINE:
		return false;
	case SCHEMA_STRUCT:
		break;
	}
	array_foreach(const struct schema_field, inner, field->nested()->fields,
		      field->nested()->count)
		if (!is_zero(inner, member_of(inner, member)))
			return false;
	return true;
}

static void write_field(const struct schema_field *field, const void *member, json_t *object)
{
	const char *key = key_of(field), *const *text = member;
	const struct nullable *nullable = member;
	const struct numbers *numbers = member;
	const struct struct_list *list = member;
	json_t *const *json = member;
	json_t *value = NULL;

	switch (field->type) {
	case SCHEMA_TEXT:
		field_set_text(object, key, *text ? *text : empty);
		return;
	case SCHEMA_TEXTS:
		field_set_list(object, key, member);
		return;
	case SCHEMA_INLINE:
		schema_to_json(field->nested(), member, object);
		return;
	case SCHEMA_FLAG:
		value = json_boolean(*(const bool *)member);
		break;
	case SCHEMA_INT:
		value = json_integer(*(const int *)member);
		break;
	case SCHEMA_NUMBER:
		value = json_integer(*(const int64_t *)member);
		break;
	case SCHEMA_REAL:
		value = json_real(*(const double *)member);
		break;
	case SCHEMA_NUMBERS:
		value = json_array();
		for (size_t i = 0; i < numbers->count; i++)
			json_array_append_new(value, json_integer(numbers->items[i]));
		break;
	case SCHEMA_NULLABLE:
		value = nullable->is_set ? json_integer(nullable->value) : json_null();
		break;
	case SCHEMA_ENUM:
		value = json_string(field->names[*(const int *)member]);
		break;
	case SCHEMA_STRUCT:
		value = schema_to_json(field->nested(), member, json_object());
		break;
	case SCHEMA_STRUCTS:
		value = json_array();
		for (size_t i = 0; i < list->count; i++)
			json_array_append_new(value, schema_to_json(field->nested(),
								    item_of(field, list, i),
								    json_object()));
		break;
	case SCHEMA_JSON:
		value = *json ? json_incref(*json) : json_null();
		break;
	}
	json_object_set_new_nocheck(object, key, value);
}

json_t *schema_to_json(const struct schema *schema, const void *value, json_t *object)
{
	array_foreach(const struct schema_field, field, schema->fields, schema->count) {
		if (field->internal)
			continue;
		if (field->always || !is_zero(field, member_of(field, value)) ||
		    (field->with && json_object_get(object, field->with)))
			write_field(field, member_of(field, value), object);
		else if (field->or_null)
			json_object_set_new_nocheck(object, key_of(field), json_null());
	}
	return object;
}

static void read_field(const struct schema_field *field, void *member, const json_t *object)
{
	json_t *value = json_object_get(object, key_of(field));
	struct numbers *numbers = member;
	const char **text = member;

	switch (field->type) {
	case SCHEMA_TEXT:
		*text = value ? field_bytes(object, key_of(field)) : NULL;
		if (!*text && !field->optional)
			*text = empty;
		break;
	case SCHEMA_TEXTS:
		field_list(object, key_of(field), member);
		break;
	case SCHEMA_FLAG:
		*(bool *)member = json_is_true(value);
		break;
	case SCHEMA_INT:
		*(int *)member = (int)json_integer_value(value);
		break;
	case SCHEMA_NUMBER:
		*(int64_t *)member = json_integer_value(value);
		break;
	case SCHEMA_REAL:
		*(double *)member = json_number_value(value);
		break;
	case SCHEMA_NUMBERS:
		for (size_t i = 0; i < json_array_size(value); i++)
			*array_push(numbers->items, numbers->count) =
				json_integer_value(json_array_get(value, i));
		break;
	case SCHEMA_NULLABLE:
		*(struct nullable *)member =
			(struct nullable){ json_is_integer(value), json_integer_value(value) };
		break;
	case SCHEMA_ENUM:
		*(int *)member = MAX(0, text_index(field->names, json_string_value(value)));
		break;
	case SCHEMA_STRUCT:
		schema_from_json(field->nested(), member, value);
		break;
	case SCHEMA_INLINE:
		schema_from_json(field->nested(), member, object);
		break;
	case SCHEMA_STRUCTS:
		for (size_t i = 0; i < json_array_size(value); i++)
			schema_from_json(field->nested(), push_item(field, member),
					 json_array_get(value, i));
		break;
	case SCHEMA_JSON:
		*(json_t **)member = json_incref(value);
		break;
	}
}

void schema_from_json(const struct schema *schema, void *out, const json_t *object)
{
	memset(out, 0, schema->size);
	for (size_t i = 0; i < schema->count; i++)
		if (!schema->fields[i].internal)
			read_field(&schema->fields[i], member_of(&schema->fields[i], out), object);
}

/* `member` starts as a bitwise copy of `from`, and gets its own copy of what that points to. */
static void copy_field(const struct schema_field *field, void *member, const void *from)
{
	const struct numbers *numbers = from;
	const struct struct_list *list = from;
	struct numbers *new_numbers = member;
	const char **text = member;

	switch (field->type) {
	case SCHEMA_TEXT:
		if (*text || !field->optional)
			*text = *text && **text ? xstrdup(*text) : empty;
		break;
	case SCHEMA_TEXTS:
		*(struct strlist *)member = (struct strlist){ 0 };
		strlist_extend(member, from);
		break;
	case SCHEMA_NUMBERS:
		*new_numbers = (struct numbers){ 0 };
		for (size_t i = 0; i < numbers->count; i++)
			*array_push(new_numbers->items, new_numbers->count) = numbers->items[i];
		break;
	case SCHEMA_STRUCT:
	case SCHEMA_INLINE:
		schema_copy(field->nested(), member, from);
		break;
	case SCHEMA_STRUCTS:
		*(struct struct_list *)member = (struct struct_list){ 0 };
		for (size_t i = 0; i < list->count; i++)
			schema_copy(field->nested(), push_item(field, member),
				    item_of(field, list, i));
		break;
	case SCHEMA_JSON:
		json_incref(*(json_t **)member);
		break;
	default: /* It points to nothing. */
		break;
	}
}

void schema_copy(const struct schema *schema, void *out, const void *value)
{
	memcpy(out, value, schema->size);
	array_foreach(const struct schema_field, field, schema->fields, schema->count)
		copy_field(field, member_of(field, out), member_of(field, value));
}

const struct schema_field *schema_find(const struct schema *schema, const char *key)
{
	for (size_t i = 0; schema && i < schema->count; i++)
		if (text_equal(key_of(&schema->fields[i]), key))
			return &schema->fields[i];
	return NULL;
}

void schema_set_text(const char **member, const char *text)
{
	const char *old = *member;

	*member = xstrdup_or_null(text);
	if (old != empty)
		free((void *)(uintptr_t)old);
}

static void free_field(const struct schema_field *field, void *member)
{
	struct struct_list *list = member;

	switch (field->type) {
	case SCHEMA_TEXT:
		schema_set_text(member, NULL);
		break;
	case SCHEMA_TEXTS:
		strlist_free(member);
		break;
	case SCHEMA_NUMBERS:
		free(((struct numbers *)member)->items);
		break;
	case SCHEMA_STRUCT:
	case SCHEMA_INLINE:
		schema_free(field->nested(), member);
		break;
	case SCHEMA_STRUCTS:
		for (size_t i = 0; i < list->count; i++)
			schema_free(field->nested(), item_of(field, list, i));
		free(list->items);
		break;
	case SCHEMA_JSON:
		json_decref(*(json_t **)member);
		break;
	default: /* It points to nothing. */
		break;
	}
}

void schema_free(const struct schema *schema, void *value)
{
	for (size_t i = 0; i < schema->count; i++)
		free_field(&schema->fields[i], member_of(&schema->fields[i], value));
	memset(value, 0, schema->size);
}

#include "core/jsonschema/value.h"

#include <math.h>
#include <stdio.h>

#define DEPTH_MAX 1024
#define NUMBER_STEPS 8 /* The cost of printing one. */

const char *const value_type_names[] = { "object",  "array",   "string", "number",
					 "integer", "boolean", "null",	 NULL };

struct decimal {
	uint64_t digits; /* Without zeros at the end. */
	int exponent;
};

enum value_type value_type(const json_t *value)
{
	switch (json_typeof(value)) {
	case JSON_OBJECT:
		return TYPE_OBJECT;
	case JSON_ARRAY:
		return TYPE_ARRAY;
	case JSON_STRING:
		return TYPE_STRING;
	case JSON_INTEGER:
		return TYPE_INTEGER;
	case JSON_REAL:
		return trunc(json_real_value(value)) == json_real_value(value) ? TYPE_INTEGER
									       : TYPE_NUMBER;
	case JSON_NULL:
		return TYPE_NULL;
	default:
		return TYPE_BOOLEAN;
	}
}

size_t value_count(const json_t *value)
{
	return json_object_size(value) + json_array_size(value);
}

/* A long double holds any 64-bit integer and any double. */
static long double exact(const json_t *number)
{
	return json_is_integer(number) ? (long double)json_integer_value(number)
				       : json_real_value(number);
}

int value_compare_numbers(const json_t *a, const json_t *b)
{
	return (exact(a) > exact(b)) - (exact(a) < exact(b));
}

/* Finds the shortest decimal that reads as the same double, which is what its author wrote. */
static struct decimal real_to_decimal(double real)
{
	struct decimal decimal = { 0 };
	char text[32];
	const char *at;
	int places = 13;

	do
		snprintf(text, sizeof(text), "%.*e", ++places, real);
	while (places < 16 && strtod(text, NULL) != real);
	for (at = text; *at != 'e'; at++)
		if (*at >= '0' && *at <= '9')
			decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
	decimal.exponent = (int)strtol(at + 1, NULL, 10) - places;
	return decimal;
}

static struct decimal to_decimal(const json_t *number)
{
	struct decimal decimal = { 0 };

	if (json_is_real(number))
		decimal = real_to_decimal(json_real_value(number));
	else
		decimal.digits = (uint64_t)fabsl(exact(number));
	for (; decimal.digits && decimal.digits % 10 == 0; decimal.digits /= 10)
		decimal.exponent++;
	return decimal;
}

bool value_is_multiple(const json_t *number, const json_t *divisor)
{
	struct decimal a = to_decimal(number), b = to_decimal(divisor);

	if (!a.digits || !b.digits)
		return !a.digits;
	/* Each further power of ten in the number cancels a 2 and a 5 in the divisor. */
	for (int i = 0; i < MIN(a.exponent - b.exponent, 64); i++) {
		if (b.digits % 2 == 0)
			b.digits /= 2;
		if (b.digits % 5 == 0)
			b.digits /= 5;
	}
	return a.exponent >= b.exponent && a.digits % b.digits == 0;
}

bool value_next_member(const json_t *object, void **position, struct member *out)
{
	*position = *position ? json_object_iter_next((json_t *)object, *position)
			      : json_object_iter((json_t *)object);
	if (!*position)
		return false;
	out->key = json_object_iter_key(*position);
	out->length = json_object_iter_key_len(*position);
	out->value = json_object_iter_value(*position);
	return true;
}

int member_order(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	if (a->length != b->length)
		return a->length < b->length ? -1 : 1;
	return memcmp(a->key, b->key, a->length);
}

struct member *value_sorted_members(const json_t *object)
{
	struct member *members = xcalloc(json_object_size(object) + 1, sizeof(*members));
	size_t count = 0;

	for (void *position = NULL; value_next_member(object, &position, &members[count]);)
		count++;
	array_sort(members, count, sizeof(*members), member_order);
	return members;
}

struct writer {
	struct buffer *out;
	size_t max;
	struct budget *budget;
};

/* UTF-8 never has the bytes 0xfe and 0xff, so they stand for the end and for a NUL. */
static bool write_string(const struct writer *writer, const char *text, size_t length)
{
	struct buffer *out = writer->out;

	if (out->length + length > writer->max || !budget_read(writer->budget, length))
		return false;
	buffer_add_byte(out, '"');
	buffer_add(out, text, length);
	for (size_t i = out->length - length; i < out->length; i++)
		if (!out->data[i])
			out->data[i] = (char)0xff;
	buffer_add_byte(out, 0xfe);
	return true;
}

static bool write_value(const struct writer *, const json_t *, int depth);

static bool write_members(const struct writer *writer, const json_t *object, int depth)
{
	scoped_free struct member *members = NULL;
	size_t count = json_object_size(object);
	struct member each;

	/* Sorting reads each key several times. */
	for (void *position = NULL; value_next_member(object, &position, &each);)
		if (!budget_spend(writer->budget, 4 + each.length / BYTES_PER_STEP))
			return false;
	members = value_sorted_members(object);
	array_foreach(const struct member, member, members, count)
		if (!write_string(writer, member->key, member->length) ||
		    !write_value(writer, member->value, depth + 1))
			return false;
	return true;
}

static bool write_value(const struct writer *writer, const json_t *value, int depth)
{
	struct buffer *out = writer->out;

	if (depth > DEPTH_MAX)
		writer->budget->exceeded = true;
	if (!budget_spend(writer->budget, json_is_number(value) ? NUMBER_STEPS : 1) ||
	    out->length + value_count(value) > writer->max)
		return false;
	if (json_is_string(value))
		return write_string(writer, json_string_value(value), json_string_length(value));
	if (json_is_number(value)) {
		buffer_printf(out, "#%La;", exact(value) == 0 ? 0 : exact(value)); /* -0 is 0. */
		return true;
	}
	buffer_add_byte(out, '0' + (int)json_typeof(value));
	if (json_is_object(value) && !write_members(writer, value, depth))
		return false;
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!write_value(writer, json_array_get(value, i), depth + 1))
			return false;
	buffer_add_byte(out, ';');
	return true;
}

bool value_canonical(struct buffer *out, const json_t *value, size_t max, struct budget *budget)
{
	const struct writer writer = { out, max, budget };

	buffer_truncate(out, 0);
	return write_value(&writer, value, 0) && out->length <= max;
}

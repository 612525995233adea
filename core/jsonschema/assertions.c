#include "core/jsonschema/assertions.h"

#define DIVISION_STEPS 32

bool check_fail(struct check *check, const struct place *place, const char *before,
		const json_t *quoted, const char *after)
{
	check->fault = (struct fault){
		.place = *place, .before = before, .after = after, .quoted = quoted
	};
	return false;
}

static bool check_among(struct check *check, const struct value_set *set, const struct place *place,
			const char *words)
{
	if (!set->source)
		return true;
	if (value_canonical(&check->scratch, place->value, set->longest, &check->budget) &&
	    table_has(&set->canonical, check->scratch.data))
		return true;
	check_fail(check, place, words, set->source, "");
	if (set->canonical.count == 1)
		check->fault.kind = FAULT_VALUE;
	return false;
}

bool assertions_check_kind(struct check *check, const struct subschema *schema,
			   const struct place *place)
{
	enum value_type type = value_type(place->value);
	unsigned int types = 1U << type | (type == TYPE_INTEGER ? 1U << TYPE_NUMBER : 0);

	if (json_is_false(schema->source))
		return check_fail(check, place, "is not allowed", NULL, "");
	if (schema->types && !(schema->types & types)) {
		check_fail(check, place, "must be ", NULL, "");
		check->fault.kind = FAULT_TYPE;
		check->fault.types = schema->types;
		return false;
	}
	return check_among(check, &schema->constant, place, "must be ") &&
	       check_among(check, &schema->choices, place, "must be one of ");
}

static bool check_number(struct check *check, const struct subschema *schema,
			 const struct place *place)
{
	const json_t *number = place->value;

	if (schema->minimum && value_compare_numbers(number, schema->minimum) < 0)
		return check_fail(check, place, "must be at least ", schema->minimum, "");
	if (schema->maximum && value_compare_numbers(number, schema->maximum) > 0)
		return check_fail(check, place, "must be at most ", schema->maximum, "");
	if (schema->exclusive_minimum &&
	    value_compare_numbers(number, schema->exclusive_minimum) <= 0)
		return check_fail(check, place, "must be above ", schema->exclusive_minimum, "");
	if (schema->exclusive_maximum &&
	    value_compare_numbers(number, schema->exclusive_maximum) >= 0)
		return check_fail(check, place, "must be below ", schema->exclusive_maximum, "");
	if (schema->multiple_of && budget_spend(&check->budget, DIVISION_STEPS) &&
	    !value_is_multiple(number, schema->multiple_of))
		return check_fail(check, place, "must be a multiple of ", schema->multiple_of, "");
	return true;
}

static bool check_count(struct check *check, const struct place *place, size_t count,
			const json_t *min, const json_t *max, const char *one, const char *many)
{
	bool too_few = min && (double)count < json_number_value(min);
	const json_t *limit = too_few ? min : max;

	if (!too_few && (!max || (double)count <= json_number_value(max)))
		return true;
	return check_fail(check, place, too_few ? "must have at least " : "must have at most ",
			  limit, json_number_value(limit) == 1 ? one : many);
}

static bool check_string(struct check *check, const struct subschema *schema,
			 const struct place *place)
{
	const char *text = json_string_value(place->value);
	size_t length = json_string_length(place->value), characters = 0;

	if ((schema->min_length || schema->max_length) && budget_read(&check->budget, length))
		for (size_t i = 0; i < length; i++)
			characters += (text[i] & 0xc0) != 0x80;
	if (!check_count(check, place, characters, schema->min_length, schema->max_length,
			 " character", " characters"))
		return false;
	return !schema->pattern || pattern_search(schema->pattern, text, length, &check->budget) ||
	       check_fail(check, place, "must match the pattern ", schema->pattern_source, "");
}

static bool check_unique(struct check *check, const struct place *array)
{
	scoped_table seen = { 0 };

	for (size_t i = 0; i < json_array_size(array->value); i++) {
		const struct place item = { json_array_get(array->value, i), array->value, i,
					    .depth = array->depth + 1 };

		if (!budget_spend(&check->budget, 4) ||
		    !value_canonical(&check->scratch, item.value, SIZE_MAX, &check->budget))
			return false;
		if (table_put(&seen, check->scratch.data, check))
			return check_fail(check, &item, "must differ from every earlier item", NULL,
					  "");
	}
	return true;
}

const json_t *assertions_find_missing(struct check *check, const json_t *names,
				      const json_t *object)
{
	for (size_t i = 0; i < json_array_size(names); i++) {
		const json_t *name = json_array_get(names, i);

		if (!budget_read(&check->budget, json_string_length(name)) ||
		    !json_object_getn(object, json_string_value(name), json_string_length(name)))
			return name;
	}
	return NULL;
}

bool assertions_check_limits(struct check *check, const struct subschema *schema,
			     const struct place *place)
{
	size_t count = value_count(place->value);
	const json_t *missing;

	switch (json_typeof(place->value)) {
	case JSON_INTEGER:
	case JSON_REAL:
		return check_number(check, schema, place);
	case JSON_STRING:
		return check_string(check, schema, place);
	case JSON_ARRAY:
		return check_count(check, place, count, schema->min_items, schema->max_items,
				   " item", " items") &&
		       (!json_is_true(schema->unique_items) || check_unique(check, place));
	case JSON_OBJECT:
		missing = assertions_find_missing(check, schema->required, place->value);
		if (missing)
			return check_fail(check, place, "must have the property ", missing, "");
		return check_count(check, place, count, schema->min_properties,
				   schema->max_properties, " property", " properties");
	default:
		return true;
	}
}

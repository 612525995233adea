/*
 * Applies subschemas to a value and its parts. Each function returns whether the value passes.
 * `seen` has a flag for each item or member that a keyword evaluated. It is NULL unless an
 * unevaluatedItems or unevaluatedProperties will read it.
 */
#include "core/jsonschema/validator.h"

#include "core/jsonschema/assertions.h"

#define DEPTH_MAX 2048
#define MEMO_STEPS 64 /* Cheaper results are not worth remembering. */

/* The resources that the evaluation has entered, innermost first. */
struct dynamic_scope {
	const struct schema_resource *resource;
	const struct dynamic_scope *outer;
};

struct validation {
	struct check check;
	const struct dynamic_scope *scope;
	struct table memos;
	bool is_dynamic;
	int depth;
};

/* The result of a reference at one place. */
struct memo {
	bool valid;
	struct fault fault;
	bool seen[];
};

static bool evaluate(struct validation *, const struct subschema *, const struct place *,
		     bool *seen);

static struct place child_of(const struct place *parent, size_t index, const json_t *value)
{
	return (struct place){ value, parent->value, index, .depth = parent->depth + 1 };
}

static void merge_seen(bool *seen, const bool *more, size_t count)
{
	for (size_t i = 0; seen && i < count; i++)
		seen[i] |= more[i];
}

static const struct schema_entry *find_entry(const struct schema_list *list,
					     const struct member *member)
{
	return list->count ? bsearch(member, list->items, list->count, sizeof(*list->items),
				     member_order)
			   : NULL;
}

static void write_memo_key(char out[49], const struct subschema *target, const struct place *place,
			   bool has_seen)
{
	const uint64_t parts[] = { (uintptr_t)target, (uintptr_t)place->parent,
				   place->index << 2 | (size_t)place->is_name << 1 | has_seen };

	for (size_t i = 0; i < 48; i++)
		out[i] = (char)('a' + (parts[i / 16] >> (i % 16 * 4) & 15));
	out[48] = '\0';
}

/*
 * Only references can bring a subschema to the same place twice, so remembering their results
 * prevents exponential work. With dynamic references, a result also depends on the way there.
 */
static bool apply_reference(struct validation *run, const struct subschema *target,
			    const struct place *place, bool *seen)
{
	struct budget *budget = &run->check.budget;
	size_t count = seen ? value_count(place->value) : 0, before = budget->spent;
	scoped_free struct memo *fresh = NULL;
	struct memo *memo;
	char key[49];

	if (run->is_dynamic)
		return evaluate(run, target, place, seen);
	if (!budget_spend(budget, 4 + count / BYTES_PER_STEP))
		return false;
	write_memo_key(key, target, place, seen);
	memo = table_get(&run->memos, key);
	if (!memo) {
		fresh = xcalloc(1, sizeof(*memo) + count);
		memo = fresh;
		memo->valid = evaluate(run, target, place, seen ? memo->seen : NULL);
		memo->fault = run->check.fault;
		if (budget->spent - before > MEMO_STEPS && budget_spend(budget, MEMO_STEPS / 2)) {
			table_put(&run->memos, key, memo);
			fresh = NULL;
		}
	}
	run->check.fault = memo->fault;
	merge_seen(seen, memo->seen, count);
	return memo->valid;
}

static const struct subschema *dynamic_target(struct validation *run,
					      const struct subschema *schema)
{
	const struct subschema *target = schema->dynamic_ref;

	if (!schema->dynamic_anchor)
		return target;
	for (const struct dynamic_scope *scope = run->scope; scope; scope = scope->outer) {
		const struct subschema *found =
			table_get(&scope->resource->dynamic_anchors, schema->dynamic_anchor);

		budget_read(&run->check.budget, strlen(schema->dynamic_anchor));
		target = found ? found : target;
	}
	return target;
}

static bool apply_alternatives(struct validation *run, const struct schema_list *list,
			       bool only_one, const struct place *place, bool *seen)
{
	struct fault best = { 0 };
	size_t matches = 0;

	for (size_t i = 0; i < list->count && !run->check.budget.exceeded; i++) {
		if (evaluate(run, list->items[i].schema, place, seen))
			matches++;
		else if (!i)
			best = run->check.fault;
		else
			fault_choose(&best, &run->check.fault, place->depth);
		if (matches && !only_one && !seen)
			break;
		if (matches > 1 && only_one)
			return check_fail(&run->check, place,
					  "must match only one of the alternatives of oneOf, but "
					  "matches several",
					  NULL, "");
	}
	if (matches || !list->count)
		return true;
	run->check.fault = best;
	return false;
}

static bool apply_in_place(struct validation *run, const struct subschema *schema,
			   const struct place *place, bool *seen)
{
	const struct subschema *branch = NULL;

	if (schema->ref && !apply_reference(run, schema->ref, place, seen))
		return false;
	if (schema->dynamic_ref && !apply_reference(run, dynamic_target(run, schema), place, seen))
		return false;
	array_foreach(const struct schema_entry, entry, schema->all_of.items, schema->all_of.count)
		if (!evaluate(run, entry->schema, place, seen))
			return false;
	if (!apply_alternatives(run, &schema->any_of, false, place, seen) ||
	    !apply_alternatives(run, &schema->one_of, true, place, seen))
		return false;
	if (schema->negated && evaluate(run, schema->negated, place, NULL))
		return check_fail(&run->check, place, "must not match ", schema->negated->source,
				  "");
	if (schema->condition)
		branch = evaluate(run, schema->condition, place, seen) ? schema->then
								       : schema->otherwise;
	return !branch || evaluate(run, branch, place, seen);
}

static bool apply_contains(struct validation *run, const struct subschema *schema,
			   const struct place *array, bool *seen)
{
	double min = schema->min_contains ? json_number_value(schema->min_contains) : 1,
	       matches = 0;

	for (size_t i = 0; i < json_array_size(array->value) && !run->check.budget.exceeded; i++) {
		const struct place item = child_of(array, i, json_array_get(array->value, i));

		if (!evaluate(run, schema->contains, &item, NULL))
			continue;
		matches++;
		if (seen)
			seen[i] = true;
	}
	if (matches < min && min == 1)
		return check_fail(&run->check, array, "must have an item that matches ",
				  schema->contains->source, "");
	if (matches < min)
		return check_fail(&run->check, array, "must have at least ", schema->min_contains,
				  " items that match the schema's \"contains\"");
	if (schema->max_contains && matches > json_number_value(schema->max_contains))
		return check_fail(&run->check, array, "must have at most ", schema->max_contains,
				  " of the items that match the schema's \"contains\"");
	return true;
}

static bool apply_to_items(struct validation *run, const struct subschema *schema,
			   const struct place *array, bool *seen)
{
	const struct schema_list *prefix = &schema->prefix_items;

	if (schema->contains && !apply_contains(run, schema, array, seen))
		return false;
	for (size_t i = 0; i < json_array_size(array->value); i++) {
		const struct place item = child_of(array, i, json_array_get(array->value, i));
		const struct subschema *applied =
			i < prefix->count ? prefix->items[i].schema : schema->items;

		if (!applied && !schema->unevaluated_items)
			break;
		if (!applied && seen && !seen[i])
			applied = schema->unevaluated_items;
		if (applied && !evaluate(run, applied, &item, NULL))
			return false;
		if (seen)
			seen[i] = true;
	}
	return true;
}

static bool apply_to_name(struct validation *run, const struct subschema *schema,
			  const struct member *member, struct place place)
{
	scoped_json *name = json_stringn_nocheck(member->key, member->length);

	place.value = name;
	place.is_name = true;
	return budget_spend(&run->check.budget, 2) && evaluate(run, schema, &place, NULL);
}

static bool refuse_property(struct validation *run, const struct subschema *schema,
			    const struct place *place)
{
	if (!schema->properties.count || schema->pattern_properties.count ||
	    !schema->additional_properties)
		return check_fail(&run->check, place, "is not an allowed property", NULL, "");
	check_fail(&run->check, place, "is not one of the allowed properties ",
		   json_object_get(schema->source, "properties"), "");
	run->check.fault.kind = FAULT_PROPERTY;
	return false;
}

static bool apply_to_member(struct validation *run, const struct subschema *schema,
			    const struct member *member, const struct place *place, bool *seen)
{
	const struct schema_entry *named = find_entry(&schema->properties, member);
	const struct subschema *rest = schema->additional_properties;
	struct budget *budget = &run->check.budget;
	bool matched = named;

	if (schema->property_names && !apply_to_name(run, schema->property_names, member, *place))
		return false;
	if (named && !evaluate(run, named->schema, place, NULL))
		return false;
	array_foreach(const struct schema_entry, entry, schema->pattern_properties.items,
		      schema->pattern_properties.count) {
		if (!pattern_search(entry->pattern, member->key, member->length, budget))
			continue;
		matched = true;
		if (!evaluate(run, entry->schema, place, NULL))
			return false;
	}
	if (!rest && seen && !seen[place->index])
		rest = schema->unevaluated_properties;
	if (seen && (matched || rest))
		seen[place->index] = true;
	if (matched || !rest)
		return true;
	return json_is_false(rest->source) ? refuse_property(run, schema, place)
					   : evaluate(run, rest, place, NULL);
}

static bool apply_dependency(struct validation *run, const struct schema_entry *entry,
			     const struct place *object, const struct place *member, bool *seen)
{
	const json_t *missing;

	if (!entry)
		return true;
	if (entry->schema)
		return evaluate(run, entry->schema, object, seen);
	missing = assertions_find_missing(&run->check, entry->member.value, object->value);
	return !missing ||
	       check_fail(&run->check, member, "needs the property ", missing, " beside it");
}

/* The keywords for an object take three passes, each of which needs those before it. */
enum pass { PASS_TAG, PASS_DEPENDENCIES, PASS_PROPERTIES };

static bool apply_pass(struct validation *run, const struct subschema *schema, enum pass pass,
		       const struct place *object, bool *seen)
{
	struct member member;
	void *position = NULL;
	bool valid = true;

	for (size_t i = 0; valid && value_next_member(object->value, &position, &member); i++) {
		const struct place place = child_of(object, i, member.value);

		if (!budget_read(&run->check.budget, member.length))
			return false;
		if (pass == PASS_PROPERTIES)
			valid = apply_to_member(run, schema, &member, &place, seen);
		else if (pass == PASS_DEPENDENCIES)
			valid = apply_dependency(run,
						 find_entry(&schema->dependent_required, &member),
						 object, &place, seen) &&
				apply_dependency(run,
						 find_entry(&schema->dependent_schemas, &member),
						 object, &place, seen);
		else if (member_order(&member, &schema->tag->member) == 0)
			return assertions_check_kind(&run->check, schema->tag->schema, &place);
	}
	return valid;
}

static bool apply_to_members(struct validation *run, const struct subschema *schema,
			     const struct place *object, bool *seen)
{
	if ((schema->dependent_required.count || schema->dependent_schemas.count) &&
	    !apply_pass(run, schema, PASS_DEPENDENCIES, object, seen))
		return false;
	if (!schema->properties.count && !schema->pattern_properties.count &&
	    !schema->additional_properties && !schema->unevaluated_properties &&
	    !schema->property_names)
		return true;
	return apply_pass(run, schema, PASS_PROPERTIES, object, seen);
}

static bool apply_keywords(struct validation *run, const struct subschema *schema,
			   const struct place *place, bool *seen)
{
	bool is_object = json_is_object(place->value);

	if (!assertions_check_kind(&run->check, schema, place))
		return false;
	/* Checking the tag first makes the wrong alternatives of a union fail on it. */
	if (is_object && schema->tag && !apply_pass(run, schema, PASS_TAG, place, NULL))
		return false;
	if (!assertions_check_limits(&run->check, schema, place) ||
	    !apply_in_place(run, schema, place, seen))
		return false;
	if (is_object)
		return apply_to_members(run, schema, place, seen);
	return !json_is_array(place->value) || apply_to_items(run, schema, place, seen);
}

/* It changes `seen` only if the value passes. */
static bool evaluate(struct validation *run, const struct subschema *schema,
		     const struct place *place, bool *seen)
{
	const struct dynamic_scope scope = { schema->resource, run->scope };
	size_t count = value_count(place->value);
	bool tracks =
		count && (seen || schema->unevaluated_items || schema->unevaluated_properties);
	scoped_free bool *own = NULL;
	bool valid;

	if (run->depth >= DEPTH_MAX)
		run->check.budget.exceeded = true;
	if (!budget_spend(&run->check.budget, 1 + (tracks ? count / 4 : 0)))
		return false;
	if (tracks)
		own = xcalloc(count, sizeof(*own));
	if (!run->scope || run->scope->resource != schema->resource)
		run->scope = &scope;
	run->depth++;
	valid = apply_keywords(run, schema, place, own);
	run->depth--;
	run->scope = scope.outer;
	if (valid && own)
		merge_seen(seen, own, count);
	return valid && !run->check.budget.exceeded;
}

enum jsonschema_outcome jsonschema_validate(const struct jsonschema *schema, const json_t *value,
					    struct error *err)
{
	struct validation run = { .is_dynamic = schema->is_dynamic };
	const struct place whole = { .value = value };
	bool valid = evaluate(&run, schema->root, &whole, NULL);

	table_release_values(&run.memos);
	buffer_free(&run.check.scratch);
	if (run.check.budget.exceeded) {
		error_describe(err, 0,
			       "checking the value against the schema takes too much work; make it "
			       "smaller or simpler");
		return JSONSCHEMA_TOO_COSTLY;
	}
	if (valid)
		return JSONSCHEMA_VALID;
	fault_describe(&run.check.fault, value, err);
	return JSONSCHEMA_INVALID;
}

/*
 * One list of fields defines a C struct and its JSON form.
 *
 *	#define POINT_FIELDS(F) \
 *		F(TEXT, label) \
 *		F(NUMBER, x, .always = true) \
 *		F(ENUM(color, color_names), color, .key = "colour")
 *
 *	SCHEMA_STRUCT(point, POINT_FIELDS);	In a header: struct point and point_schema().
 *	SCHEMA_DEFINE(point, POINT_FIELDS)	In one source file.
 *
 * A field is a type from the list below, a name, and any options of struct schema_field. A zero
 * or empty value is left out of the JSON. A key that is missing or has another type reads as
 * zero, and unknown keys are skipped. Text may hold any bytes, as in json.h.
 *
 * A struct that the caller fills in borrows its members, and may leave text NULL. One that
 * schema_from_json or schema_copy fills in owns them until schema_free, and its text is never
 * NULL unless the field is optional.
 */
#ifndef CORE_UTIL_SCHEMA_H
#define CORE_UTIL_SCHEMA_H

#include "core/util/json.h"

struct numbers {
	int64_t *items;
	size_t count;
};

struct nullable {
	bool is_set; /* If not, the field is left out, or null if it is always written. */
	int64_t value;
};

/* The layout of every list that SCHEMA_STRUCT declares. */
struct struct_list {
	char *items;
	size_t count;
};

enum schema_type {
	SCHEMA_TEXT,
	SCHEMA_TEXTS,
	SCHEMA_FLAG,
	SCHEMA_INT,
	SCHEMA_NUMBER,
	SCHEMA_REAL,
	SCHEMA_NUMBERS,
	SCHEMA_NULLABLE,
	SCHEMA_ENUM,
	SCHEMA_STRUCT,
	SCHEMA_INLINE,
	SCHEMA_STRUCTS,
	SCHEMA_JSON,
};

/*
 * Each type of field is a C type and the start of a descriptor. ENUM takes an array of names that
 * ends with NULL, and an unknown name reads as zero. STRUCT is a nested object, INLINE a struct
 * whose keys go into the enclosing object, and STRUCTS an array of objects.
 */
/* clang-format off */
#define SCHEMA_OF_TEXT		   const char *,    .type = SCHEMA_TEXT
#define SCHEMA_OF_TEXTS		   struct strlist,  .type = SCHEMA_TEXTS
#define SCHEMA_OF_FLAG		   bool,	    .type = SCHEMA_FLAG
#define SCHEMA_OF_INT		   int,		    .type = SCHEMA_INT
#define SCHEMA_OF_NUMBER	   int64_t,	    .type = SCHEMA_NUMBER
#define SCHEMA_OF_REAL		   double,	    .type = SCHEMA_REAL
#define SCHEMA_OF_NUMBERS	   struct numbers,  .type = SCHEMA_NUMBERS
#define SCHEMA_OF_NULLABLE	   struct nullable, .type = SCHEMA_NULLABLE
#define SCHEMA_OF_JSON		   json_t *,	    .type = SCHEMA_JSON
#define SCHEMA_OF_ENUM(tag, list)  enum tag,	    .type = SCHEMA_ENUM, .names = list
#define SCHEMA_OF_STRUCT(tag)	   struct tag,	    .type = SCHEMA_STRUCT, .nested = tag##_schema
#define SCHEMA_OF_INLINE(tag)	   struct tag,	    .type = SCHEMA_INLINE, .nested = tag##_schema
#define SCHEMA_OF_STRUCTS(tag)	   struct tag##_list, .type = SCHEMA_STRUCTS, .nested = tag##_schema
/* clang-format on */

struct schema_field {
	enum schema_type type;
	const char *name;
	size_t offset;
	const char *const *names;
	const struct schema *(*nested)(void);

	/* The options. */
	const char *key;  /* The JSON key, if it is not the member's name. */
	const char *with; /* The field is written whenever this earlier key is. */
	bool always;	  /* The field is written even if it is zero or empty. */
	bool optional;	  /* For text: NULL stands for a missing key, and "" is written. */
	bool or_null;	  /* A zero is written as null. */
	bool internal;	  /* The field is copied and freed, but has no JSON form. */
	int tag;	  /* The owner of the schema gives this a meaning. */
};

struct schema {
	size_t size, count;
	const struct schema_field *fields;
};

/* These split an expanded SCHEMA_OF_ macro at its first comma. */
#define SCHEMA_CALL(macro, ...) macro(__VA_ARGS__)
#define SCHEMA_FIRST(first, ...) first
#define SCHEMA_REST(first, ...) __VA_ARGS__

#define SCHEMA_MEMBER(kind, member, ...) SCHEMA_CALL(SCHEMA_FIRST, SCHEMA_OF_##kind) member;
#define SCHEMA_FIELD(kind, member, ...)                                                            \
	{ SCHEMA_CALL(SCHEMA_REST, SCHEMA_OF_##kind), .name = #member,                             \
	  .offset = offsetof(described, member), __VA_ARGS__ },

#define SCHEMA_STRUCT(tag, FIELDS)                                                                 \
	struct tag {                                                                               \
		FIELDS(SCHEMA_MEMBER)                                                              \
	};                                                                                         \
	struct tag##_list {                                                                        \
		struct tag *items;                                                                 \
		size_t count;                                                                      \
	};                                                                                         \
	const struct schema *tag##_schema(void)

#define SCHEMA_DEFINE(tag, FIELDS)                                                                 \
	const struct schema *tag##_schema(void)                                                    \
	{                                                                                          \
		typedef struct tag described;                                                      \
		static const struct schema_field fields[] = { FIELDS(SCHEMA_FIELD) };              \
		static const struct schema schema = { sizeof(described), ARRAY_SIZE(fields),       \
						      fields };                                    \
                                                                                                   \
		return &schema;                                                                    \
	}

/* Adds the fields of `value` to `object`, and returns `object`. */
json_t *schema_to_json(const struct schema *, const void *value, json_t *object);
/* These two overwrite `out` without freeing it. `object` may be NULL or of any JSON type. */
void schema_from_json(const struct schema *, void *out, const json_t *object);
void schema_copy(const struct schema *, void *out, const void *value);
void schema_free(const struct schema *, void *value); /* Also accepts a zeroed struct. */

/* The field that has this JSON key, or NULL. The schema may be NULL. */
const struct schema_field *schema_find(const struct schema *, const char *key);
/* Frees a text member of a struct that owns its members, and stores a copy of `text` in it. */
void schema_set_text(const char **member, const char *text);

#endif

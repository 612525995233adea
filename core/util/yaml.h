/* A YAML settings file as a tree that remembers its lines. Every error names file and line. */
#ifndef CORE_UTIL_YAML_H
#define CORE_UTIL_YAML_H

#include "core/util/buffer.h"
#include "core/util/text.h"

enum node_kind { NODE_NULL, NODE_SCALAR, NODE_LIST, NODE_MAP };

struct node {
	enum node_kind kind;
	const char *file; /* Borrowed from the caller of yaml_file_load. */
	int line;
	char *key;  /* Set inside a map. */
	char *text; /* Set for a scalar. */
	struct node *items;
	size_t count;
};

/* Refuses duplicate keys, tags, and files past the limits on size, depth and aliases. */
int yaml_file_load(struct node *root, const char *path, struct error *);
int yaml_file_read(struct buffer *text, const char *path, struct error *); /* To parse later. */
int yaml_file_parse(struct node *root, const char *name, const char *text, size_t length,
		    struct error *);
void yaml_file_free(struct node *root);

#define scoped_yaml_file scoped(yaml_file_free) struct node

void node_describe(const struct node *, struct error *, const char *format, ...) PRINTF_LIKE(3, 4);
#define node_error(node, err, ...) (node_describe(node, err, __VA_ARGS__), error_failed())

const struct node *node_get(const struct node *map, const char *key); /* Accepts NULL. */
/* An empty value passes as a list or a map. */
int node_expect(const struct node *, enum node_kind, struct error *);
/* Checks for a map that has no key but those in the NULL-terminated list. */
int node_expect_keys(const struct node *, const char *const *keys, struct error *);
/* The position of a scalar among the choices, whatever its case, or -1. */
int node_choice(const struct node *, const char *const *choices, struct error *);
/* Checks for a list of scalars. */
int node_expect_scalars(const struct node *, struct error *);
/* Checks that `version`, if it is given, is one that this release reads. */
int node_expect_version(const struct node *root, struct error *);

#endif

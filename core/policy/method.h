/* The names of HTTP methods, as requests and rules spell them. */
#ifndef CORE_POLICY_METHOD_H
#define CORE_POLICY_METHOD_H

#include <stdbool.h>

#define METHOD_MAX 64

/* Returns the length of the HTTP token at the start of the text. */
int method_span(const char *text);
/* Accepts any token up to METHOD_MAX, except with * or |, which have a meaning in a rule. */
bool method_is_valid(const char *name);
/* Returns the common method that an upper-case name is one typing error away from, or NULL. */
const char *method_mistyped(const char *name);

#endif

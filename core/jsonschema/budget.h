/* Bounds the work on one schema or value. A step is about the cost of visiting one value. */
#ifndef CORE_JSONSCHEMA_BUDGET_H
#define CORE_JSONSCHEMA_BUDGET_H

#include <stdbool.h>
#include <stddef.h>

#define BUDGET_STEPS 10000000
#define BYTES_PER_STEP 16

struct budget {
	size_t spent;
	bool exceeded; /* Once it is set, no result means anything. */
};

/* Returns whether the work may go on. */
static inline bool budget_spend(struct budget *budget, size_t steps)
{
	budget->spent += steps;
	if (budget->spent > BUDGET_STEPS)
		budget->exceeded = true;
	return !budget->exceeded;
}

static inline bool budget_read(struct budget *budget, size_t bytes)
{
	return budget_spend(budget, 1 + bytes / BYTES_PER_STEP);
}

#endif

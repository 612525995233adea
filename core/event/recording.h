/* The jail's terminal output, as asciicast v2. A resumed session carries on in the same file. */
#ifndef CORE_EVENT_RECORDING_H
#define CORE_EVENT_RECORDING_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/event/cast.h"
#include "core/event/seal.h"
#include "core/util/error.h"
#include "core/util/json.h"

#define RECORDING_FILE "terminal.cast"

struct recording;

int recording_open(struct recording **out, int session_dir, int columns, int rows, struct error *);
/* `add_returns` turns each LF into CR LF, for output that went to a pipe. */
int recording_add(struct recording *, const struct cast_event *, bool add_returns, struct error *);
int recording_add_size(struct recording *, int columns, int rows, struct error *);
off_t recording_size(const struct recording *);
int64_t recording_clock_ms(const struct recording *); /* The time that output would get now. */
/* Adds the seal of this run to the list. The recording may be NULL. */
void recording_close(struct recording *, struct seal_list *);

#endif

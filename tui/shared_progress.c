#include "tui/shared_progress.h"

void shared_progress_set(void *context, const char *what, uint64_t done, uint64_t total)
{
	struct shared_progress *self = context;

	pthread_mutex_lock(&self->lock);
	format_progress(self->text, what, done, total);
	pthread_mutex_unlock(&self->lock);
}

const char *shared_progress_get(struct shared_progress *self, char out[FORMAT_PROGRESS_MAX])
{
	pthread_mutex_lock(&self->lock);
	memcpy(out, self->text, FORMAT_PROGRESS_MAX);
	pthread_mutex_unlock(&self->lock);
	return *out ? out : NULL;
}

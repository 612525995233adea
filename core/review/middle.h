/* Builds the layers beneath a session's upper one, anew for each run. */
#ifndef CORE_REVIEW_MIDDLE_H
#define CORE_REVIEW_MIDDLE_H

#include "core/base/table.h"
#include "core/review/survey.h"

/*
 * Makes SESSION_MIDDLE in `layers`, for the folder `lower`. It hides paths, has git's configuration
 * without its tokens, and gives the user the folders of others, which an overlay could not copy up.
 */
int middle_build(int layers, int lower, const struct findings *, const struct table *hidden,
		 struct error *);
/* Makes SESSION_COPY if it is needed, or else removes it. */
int middle_copy_workspace(int session_dir, int workspace, bool needed, struct error *);

#endif

/* Recognises the paths of git's own files. Nothing here touches the file system. */
#ifndef CORE_WORKSPACE_GIT_PATH_H
#define CORE_WORKSPACE_GIT_PATH_H

#include "core/util/memory.h"

bool git_path_is_inside(const char *path); /* Whether it is a .git, or lies in one. */
bool git_path_is_object(const char *path); /* A loose object, a packfile or an LFS object. */

#endif

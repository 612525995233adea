#include "core/workspace/git_path.h"

#include "core/util/path.h"
#include "core/util/text.h"

bool git_path_is_inside(const char *path)
{
	return text_equal(path_base(path), ".git") || text_starts(path, ".git/") ||
	       strstr(path, "/.git/");
}

bool git_path_is_object(const char *path)
{
	const char *name = path_base(path);
	size_t digits = strspn(name, "0123456789abcdef");

	return strstr(path, "/objects/") && git_path_is_inside(path) &&
	       ((digits >= 38 && !name[digits]) || text_starts(name, "pack-"));
}

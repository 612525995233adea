#include "tui/lesson/catalogue.h"

#include "core/store/directories.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "tui/lesson/lesson.h"

static void add(struct strlist *directories, const char *top, const char *name)
{
	scoped_free char *file = xasprintf("%s/%s/" LESSON_FILE, top, name);
	struct stat status;

	for (size_t i = 0; i < directories->count; i++)
		if (text_equal(path_base(directories->items[i]), name))
			return;
	if (lstat(file, &status) == 0)
		strlist_adopt(directories, path_parent(file));
}

static void add_all(struct strlist *directories, const char *top)
{
	scoped_fd int dir = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	add(directories, top, FIRST_LESSON);
	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++)
		add(directories, top, names.items[i]);
}

int catalogue_list(struct strlist *directories, struct error *err)
{
	scoped_free char *shipped = directory_shipped("profiles/demos", err);
	scoped_free char *settings = shipped ? directory_settings(err) : NULL;
	scoped_free char *own = settings ? path_join(settings, "profiles/demos") : NULL;

	if (!own)
		return -1;
	add_all(directories, shipped);
	add_all(directories, own);
	return 0;
}

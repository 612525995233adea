#include "tui/lesson/catalogue.h"

#include "core/util/file.h"
#include "core/util/path.h"
#include "core/store/directories.h"
#include "tui/lesson/lesson.h"

static void add(struct strlist *folders, const char *top, const char *name)
{
	scoped_free char *file = xasprintf("%s/%s/" LESSON_FILE, top, name);
	struct stat status;

	for (size_t i = 0; i < folders->count; i++)
		if (text_equal(path_base(folders->items[i]), name))
			return;
	if (lstat(file, &status) == 0)
		strlist_adopt(folders, path_parent(file));
}

static void add_all(struct strlist *folders, const char *top)
{
	scoped_fd int dir = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_strlist names = { 0 };

	add(folders, top, FIRST_LESSON);
	file_list(dir, "", &names);
	for (size_t i = 0; i < names.count; i++)
		add(folders, top, names.items[i]);
}

int catalogue_list(struct strlist *folders, struct error *err)
{
	scoped_free char *shipped = place_shipped("profiles/demos", err);
	scoped_free char *settings = shipped ? place_settings(err) : NULL;
	scoped_free char *own = settings ? path_join(settings, "profiles/demos") : NULL;

	if (!own)
		return -1;
	add_all(folders, shipped);
	add_all(folders, own);
	return 0;
}

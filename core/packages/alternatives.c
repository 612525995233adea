#include "core/packages/alternatives.h"

#include "core/util/path.h"

static bool is_literal_path(const char *word)
{
	return *word == '/' && path_is_plain(word + 1) && !strpbrk(word, "$`*");
}

static void add(struct alternatives *all, const char *link, const char *target, long priority)
{
	if (!is_literal_path(link) || !is_literal_path(target))
		return;
	array_foreach(struct alternative, known, all->items, all->count) {
		if (!text_equal(known->link, link))
			continue;
		if (priority > known->priority) {
			free(known->target);
			known->target = xstrdup(target);
			known->priority = priority;
		}
		return;
	}
	*array_push(all->items, all->count) =
		(struct alternative){ xstrdup(link), xstrdup(target), priority };
}

/* The options are --install LINK NAME PATH PRIORITY, and then any --slave LINK NAME PATH. */
static void read_call(struct alternatives *all, const char *line)
{
	scoped_strlist words = { 0 };
	long priority = 0;

	strlist_split(&words, line, " \t\"';");
	for (size_t i = 0; i + 3 < words.count; i++) {
		const bool is_main = text_equal(words.items[i], "--install") && i + 4 < words.count;

		if (is_main)
			priority = strtol(words.items[i + 4], NULL, 10);
		if (is_main || text_equal(words.items[i], "--slave"))
			add(all, words.items[i + 1], words.items[i + 3], priority);
	}
}

void alternatives_read_script(struct alternatives *all, const char *script)
{
	scoped_free char *joined = xstrdup(script);
	scoped_strlist lines = { 0 };

	text_replace(&joined, "\\\n", " ");
	strlist_split(&lines, joined, "\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i] + strspn(lines.items[i], " \t");

		if (*line != '#' && strstr(line, "update-alternatives"))
			read_call(all, line);
	}
}

/* After lines of KEY=VALUE, each line is KIND NAME PATH. */
void alternatives_read_jinfo(struct alternatives *all, const char *text)
{
	scoped_strlist lines = { 0 };
	long priority = 0;

	strlist_split(&lines, text, "\n");
	for (size_t i = 0; i < lines.count; i++) {
		scoped_strlist words = { 0 };
		scoped_free char *link = NULL;

		if (text_starts(lines.items[i], "priority="))
			priority = strtol(strchr(lines.items[i], '=') + 1, NULL, 10);
		strlist_split(&words, lines.items[i], " \t");
		if (words.count != 3 || !strstr(words.items[2], "/bin/"))
			continue;
		link = path_join("/usr/bin", words.items[1]);
		add(all, link, words.items[2], priority);
	}
}

void alternatives_free(struct alternatives *all)
{
	array_foreach(struct alternative, each, all->items, all->count) {
		free(each->link);
		free(each->target);
	}
	free(all->items);
	*all = (struct alternatives){ 0 };
}

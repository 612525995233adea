#include "tui/screens/route.h"

static struct {
	bool is_set;
	struct strlist words;
} route;

void route_to_command(struct app *app, const char *const *words)
{
	strlist_free(&route.words);
	route.words = (struct strlist){ 0 };
	while (*words)
		strlist_add(&route.words, *words++);
	route.is_set = true;
	screen_keep(true);
	app_quit(app);
}

void route_to_session(struct app *app, const char *subcommand, const char *id)
{
	route_to_command(app, (const char *[]){ subcommand, "-s", id, NULL });
}

void route_to_dashboard(struct app *app)
{
	route_to_command(app, (const char *[]){ NULL });
}

bool route_is_set(void)
{
	return route.is_set && screen_is_open();
}

void route_take(struct strlist *words)
{
	*words = route.words;
	route.words = (struct strlist){ 0 };
	route.is_set = false;
}

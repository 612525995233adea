#include "core/detect/capabilities.h"
#include "tui/panes/details.h"
#include "tui/widgets/dialog.h"

static void add_kind(struct page *page, const struct capabilities *all, enum capability_kind kind)
{
	size_t before = page->count + 2;

	page_add(page, LOOK_TEXT, "%s", "");
	page_add(page, LOOK_STRONG, "Granted %s, and their use", capability_names[kind]);
	for (size_t i = 0; i < all->count; i++) {
		scoped_buffer use = { 0 };

		if (all->items[i]->kind != kind)
			continue;
		capability_add_use(&use, all->items[i]);
		page_add(page, all->items[i]->uses ? LOOK_TEXT : LOOK_FAINT, "  %-30s %s",
			 all->items[i]->granted, use.data);
	}
	if (page->count == before)
		page_add(page, LOOK_FAINT, "  none");
}

static void add_risk(struct page *page, const struct rated_event *rated)
{
	const struct risk *risk = &rated->risk;

	page_add(page, *risk_level(*risk) == 'l' ? LOOK_TEXT : LOOK_WARNING, "  %-6s %2d  %s",
		 risk_level(*risk), risk_score(*risk), rated->text);
	page_add(page, LOOK_FAINT, "             likelihood %d: %s", risk->likelihood,
		 risk->likelihood_why);
	page_add(page, LOOK_FAINT, "             impact %d: %s", risk->impact, risk->impact_why);
}

void details_of_capabilities(struct model *model)
{
	struct dialog dialog = { .title = "Capabilities and risk" };
	scoped_capabilities all = { 0 };
	struct error err;

	if (capabilities_read(&all, model->session->dir, &model->timeline, NULL, NULL, &err) < 0)
		page_add(&dialog.page, LOOK_WARNING, "%s", err.message);
	page_add(&dialog.page, LOOK_STRONG, "The session's risk is that of its riskiest event");
	if (all.riskiest_count)
		add_risk(&dialog.page, all.riskiest);
	for (enum capability_kind kind = 0; kind < CAPABILITY_KINDS; kind++)
		add_kind(&dialog.page, &all, kind);
	page_add(&dialog.page, LOOK_TEXT, "%s", "");
	page_add(&dialog.page, LOOK_STRONG, "The next riskiest");
	for (size_t i = 1; i < all.riskiest_count; i++)
		add_risk(&dialog.page, &all.riskiest[i]);
	dialog_open(model->app, &dialog);
}

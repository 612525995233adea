#include "tui/screens/review_verdict.h"

#include "core/event/reviewers.h"
#include "core/pack/reviewing.h"
#include "core/session/load_review.h"
#include "core/store/directories.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

#define VERDICT_ROWS_MAX 3

static const enum look verdict_looks[] = { [REVIEW_COMMENT] = LOOK_STRONG,
					   [REVIEW_APPROVE] = LOOK_ALLOWED,
					   [REVIEW_CHANGES] = LOOK_DENIED };

/* It passes from each question to the next. */
struct draft {
	struct review_file file;
	char *path, *key;
};

static void draft_free(void *data)
{
	struct draft *draft = data;

	if (!draft)
		return;
	review_file_free(&draft->file);
	free(draft->path);
	free(draft->key);
	free(draft);
}

/* No shell has seen what the user typed. */
static char *expand_home(const char *path)
{
	struct error unused;
	scoped_free char *home = text_starts(path, "~/") ? directory_home(&unused) : NULL;

	return home ? path_join(home, path + 2) : xstrdup(path);
}

static void on_confirmed(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	const struct draft *draft = dialog->data;
	bool signs = key == 's';
	struct error err;
	int result;

	if (!signs && key != 'u')
		return;
	if (signs)
		app_suspend(model->app); /* ssh-keygen may ask for a passphrase. */
	result = review_file_write(&draft->file, draft->path, signs ? draft->key : NULL, &err);
	if (signs)
		app_resume(model->app);
	if (result < 0)
		dialog_error(model->app, &err);
	else
		app_message(model->app, LOOK_ALLOWED, "Wrote %s, %s. Send it to the pack's author.",
			    path_base(draft->path), signs ? "signed" : "unsigned");
}

static void on_path(struct editor *, const char *text);

static void ask_path(struct model *model, struct draft *draft, const char *initial)
{
	editor_open(model->app, &(struct editor){ "Write it to:", initial, on_path, .owner = model,
						  .data = draft, .free_data = draft_free });
}

static void on_path(struct editor *editor, const char *text)
{
	struct model *model = editor->owner;
	struct draft *draft = editor->data;
	struct dialog dialog = { "Write your review?", .chosen = on_confirmed, .owner = model,
				 .data = draft, .free_data = draft_free };
	scoped_free char *contents = NULL;
	struct stat status;
	struct error no_key;
	bool exists;

	if (!text || !*text)
		return;
	editor->data = NULL;
	free(draft->path);
	draft->path = expand_home(text);
	exists = lstat(draft->path, &status) == 0;
	if (exists && !S_ISREG(status.st_mode)) {
		app_message(model->app, LOOK_WARNING, "That is not a file; choose another name");
		ask_path(model, draft, text);
		return;
	}
	draft->key = signature_default_key(part_settings_directory(model->session), &no_key);
	contents = reviewing_count(&draft->file);
	page_field(&dialog.page, "Verdict", review_verdict_phrase(draft->file.verdict));
	page_field(&dialog.page, "Summary", draft->file.summary);
	page_field(&dialog.page, "With", contents);
	page_field(&dialog.page, "By", draft->file.reviewer);
	page_field(&dialog.page, "Key", draft->key ?: "none was found in ~/.ssh");
	page_field(&dialog.page, "File", draft->path);
	if (exists)
		page_add(&dialog.page, LOOK_WARNING, "That file exists, and will be replaced.");
	if (draft->key)
		dialog.choices[0] = (struct choice){ 's', "sign and write" };
	dialog.choices[draft->key != NULL] = (struct choice){ 'u', "write unsigned" };
	dialog_open(model->app, &dialog);
}

static void on_summary(struct editor *editor, const char *text)
{
	struct model *model = editor->owner;
	scoped_free char *name = xasprintf("%s.review", model->session->id);
	struct draft *draft;
	struct error err;

	if (!text)
		return;
	draft = xcalloc(1, sizeof(*draft));
	if (reviewing_gather(&draft->file, model->session, (enum review_verdict)editor->id, text,
			     &err) == 0) {
		ask_path(model, draft, name);
		return;
	}
	dialog_error(model->app, &err);
	draft_free(draft);
}

static void on_verdict(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	struct editor editor = { "Summary:", .done = on_summary, .owner = model };

	editor.id = key == 'a' ? REVIEW_APPROVE : key == 'r' ? REVIEW_CHANGES : REVIEW_COMMENT;
	if (key == 'a' || key == 'r' || key == 'c')
		editor_open(model->app, &editor);
}

static void add_verdicts(struct page *page, const struct timeline *timeline)
{
	array_foreach(const struct loaded_review, review, timeline->reviews,
		      timeline->review_count) {
		const struct review_event *about = review->about;
		scoped_free char *label = reviewer_label(about);
		scoped_strlist summary = { 0 };

		if (page->count)
			page_add_gap(page);
		page_add(page, verdict_looks[about->verdict], "%s by %s",
			 review_verdict_phrase(about->verdict), label);
		strlist_split(&summary, about->summary, "\r\n");
		page_add_each(page, LOOK_TEXT, "", &summary);
		page_field(page, "Key", about->key);
		page_fieldf(page, "Pack", "%.16s%s", about->pack,
			    review_is_outdated(timeline, about) ? ", made before the latest changes"
								: "");
	}
}

void review_offer_verdict(struct model *model)
{
	struct dialog dialog = {
		"Reviewers' verdicts",
		.if_empty = "No review is loaded. To give one, review a pack with -s ./FILE.",
	};

	if (model->session->pack) {
		dialog = (struct dialog){ "Your verdict on this pack",
					  .choices = { { 'a', "approve" },
						       { 'r', "request changes" },
						       { 'c', "comment" } },
					  .chosen = on_verdict, .owner = model };
		page_add(&dialog.page, LOOK_TEXT,
			 "It goes into a file for the pack's author, with your marks and notes.");
	}
	add_verdicts(&dialog.page, &model->timeline);
	dialog_open(model->app, &dialog);
}

struct loading {
	char *path;
	struct review_loading result;
};

static void loading_free(void *data)
{
	struct loading *loading = data;

	review_loading_free(&loading->result);
	free(loading->path);
	free(loading);
}

static int load(struct task *task, const struct session *session, struct error *err)
{
	struct loading *loading = task->data;

	return review_load(&loading->result, session, loading->path, NULL, err);
}

static void on_loaded(struct task *task)
{
	const struct review_loading *result = &((const struct loading *)task->data)->result;

	if (result->was_loaded)
		app_message(task->model->app, LOOK_TEXT, "That review is loaded already");
	else
		app_message(task->model->app, LOOK_ALLOWED, "Loaded %s", result->contents);
	model_read_soon(task->model);
}

static void on_load_path(struct editor *editor, const char *text)
{
	static const struct task_ops ops = { "Loading the review", load, on_loaded, loading_free };
	struct loading *loading;

	if (!text || !*text)
		return;
	loading = xcalloc(1, sizeof(*loading));
	loading->path = expand_home(text);
	task_start(editor->owner, &ops, loading);
}

void review_offer_load(struct model *model)
{
	editor_open(model->app, &(struct editor){ "Load the review file:", .done = on_load_path,
						  .owner = model });
}

int review_draw_verdicts(const struct model *model, struct rect area, int row)
{
	const struct timeline *timeline = &model->timeline;
	size_t count = timeline->review_count;
	size_t shown = MIN(count, area.height < 20 ? 1 : VERDICT_ROWS_MAX);
	const struct key_names key = keymap_keystrokes(&model->app->settings->keymap, ACT_VERDICT);

	for (size_t i = 0; i < shown; i++) {
		const struct review_event *about = timeline->reviews[count - 1 - i].about;
		struct row_writer out = row_start(&model->app->canvas, area, row++, LOOK_TEXT);

		if (!i && *key.text && !model->go_to) {
			row_right(&out, LOOK_TEXT, 0, " shows ");
			row_right(&out, LOOK_KEY, 0, "  %s", key.text);
		}
		if (i + 1 == shown && count > shown)
			row_right(&out, LOOK_FAINT, 0, "  and %zu more ", count - shown);
		/* These come before the name, so that a long one cannot push them off the row. */
		row_printf(&out, verdict_looks[about->verdict], " %s",
			   review_verdict_phrase(about->verdict));
		row_printf(&out, text_equal(about->signature, "trusted") ? LOOK_TEXT : LOOK_WARNING,
			   " (%s%s)", reviewer_trust(about),
			   review_is_outdated(timeline, about) ? ", outdated" : "");
		row_printf(&out, LOOK_TEXT, " by %s%s%s", about->reviewer,
			   *about->summary ? ": " : "", about->summary);
	}
	return row;
}

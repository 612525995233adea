#include "tui/dialogs/new_session.h"

#include "core/policy/layers.h"
#include "core/util/account.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "tui/output/format.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

/* It passes from each question to the next. */
struct draft {
	struct app *app;
	void (*start)(struct app *, const char *const *words);
	struct strlist workspaces, programs, argv;
	size_t workspace;
};

static void draft_free(void *data)
{
	struct draft *draft = data;

	strlist_free(&draft->workspaces);
	strlist_free(&draft->programs);
	strlist_free(&draft->argv);
	free(draft);
}

static void find_programs(struct strlist *programs)
{
	struct error ignored;
	scoped_json *profiles = layers_list(&ignored);

	for (size_t i = 0; i < json_array_size(profiles); i++) {
		const json_t *profile = json_array_get(profiles, i);
		const char *name = field_text(profile, "name");

		if (field_is(profile, "kind", "assistant") && !strlist_has(programs, name) &&
		    process_is_installed(name, getenv("PATH")))
			strlist_add(programs, name);
	}
	strlist_add(programs, account_shell());
}

static void on_name(struct editor *editor, const char *name)
{
	const struct draft *draft = editor->data;
	scoped_strlist words = { 0 };

	if (!name)
		return;
	strlist_add(&words, "run");
	/* Without -C, the command starts in the current directory and not at the workspace's top.
	 */
	if (draft->workspace)
		strlist_adopt(&words, xasprintf("--workspace=%s", draft->workspaces.items[1]));
	if (*name)
		strlist_adopt(&words, xasprintf("--name=%s", name));
	strlist_add(&words, "--");
	strlist_extend(&words, &draft->argv);
	draft->start(draft->app, (const char *const *)words.items);
}

static void ask_name(struct draft *draft)
{
	editor_open(draft->app, &(struct editor){ "Name, or Enter for none:", .done = on_name,
						  .data = draft, .free_data = draft_free });
}

static void on_command(struct editor *editor, const char *text)
{
	struct draft *draft = editor->data;

	if (!text || !*text)
		return;
	if (strpbrk(text, " \t;|&<>$`'\""))
		strlist_split(&draft->argv, "/bin/sh -c", " ");
	strlist_add(&draft->argv, text);
	editor->data = NULL;
	ask_name(draft);
}

static void ask_program(struct draft *);

static void on_program(struct dialog *dialog, uint32_t key)
{
	struct draft *draft = dialog->data;

	dialog->data = NULL;
	if (key == K_TAB) {
		draft->workspace = !draft->workspace;
		ask_program(draft);
	} else if (key == K_ENTER && dialog->cursor < draft->programs.count) {
		strlist_add(&draft->argv, draft->programs.items[dialog->cursor]);
		ask_name(draft);
	} else {
		editor_open(draft->app, &(struct editor){ "Run in a new jail:", .done = on_command,
							  .data = draft, .free_data = draft_free });
	}
}

static void ask_program(struct draft *draft)
{
	scoped_free char *place = format_home_path(draft->workspaces.items[draft->workspace]);
	scoped_free char *title = xasprintf("New session in %s", place);
	struct dialog dialog = { title,
				 .choices = { { K_ENTER, "start" }, { 'n', "type a command" } },
				 .selectable = true,
				 .chosen = on_program,
				 .data = draft,
				 .free_data = draft_free };

	if (draft->workspaces.count > 1)
		dialog.choices[2] = (struct choice){ K_TAB, "other repository" };
	for (size_t i = 0; i < draft->programs.count; i++)
		page_add(&dialog.page, LOOK_TEXT, "Run %s%s", path_base(draft->programs.items[i]),
			 draft->programs.count == 1
				 ? "  (no assistant that has a profile is on PATH)"
				 : "");
	page_add(&dialog.page, LOOK_TEXT, "Type a command");
	dialog_open(draft->app, &dialog);
}

void new_session_offer(struct app *app, const char *workspace, const char *other,
		       void (*start)(struct app *, const char *const *words))
{
	struct draft *draft = xcalloc(1, sizeof(*draft));

	*draft = (struct draft){ .app = app, .start = start };
	strlist_add(&draft->workspaces, workspace);
	if (other && !text_equal(other, workspace))
		strlist_add(&draft->workspaces, other);
	find_programs(&draft->programs);
	ask_program(draft);
}

#include "tui/screens/review_edit.h"

#include "core/review/edit.h"
#include "core/review/flags.h"
#include "core/review/merge.h"
#include "core/session/view.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "tui/widgets/dialog.h"

#define EDIT_DIRECTORY "editing"

/*
 * The editor gets a copy in a directory of ours, so that it cannot load configuration files from
 * the jail. Only a plain file extension is kept, for syntax highlighting.
 */
static int edit_bytes(const struct model *model, const char *path, struct buffer *bytes,
		      size_t line, struct error *err)
{
	static const char script[] =
		"cd \"$1\" || exit; editor=${VISUAL:-${EDITOR:-vi}}; case $editor in "
		"*vi | *vim | *vim.* | *nano | *emacs*) set -- \"+$3\" \"$2\" ;; *) set -- \"$2\" "
		";; esac; "
		"eval \"$editor\" '\"$@\"'";
	const char *dot = strrchr(path_base(path), '.');
	bool plain = dot && strlen(dot) < 12 &&
		     !dot[1 + strspn(dot + 1, "abcdefghijklmnopqrstuvwxyz0123456789")];
	scoped_free char *name = xasprintf("edit%s", plain ? dot : ""),
			 *number = xasprintf("%zu", line);
	scoped_free char *directory = path_join(model->session->path, EDIT_DIRECTORY);
	scoped_fd int dir = file_make_dirs(model->session->dir, EDIT_DIRECTORY, 0700);
	int status;

	if (dir < 0)
		return error_errno(err, "make %s", directory);
	if (file_replace(dir, name, buffer_text(bytes), bytes->length, err) < 0)
		return -1;
	status = app_run_program(model->app, (char *[]){ "/bin/sh", "-c", (char *)script, "sh",
							 directory, name, number, NULL });
	if (status != 0)
		return error_set(err,
				 "the editor ended with status %d, so nothing was changed; $VISUAL "
				 "or $EDITOR names it",
				 status);
	buffer_truncate(bytes, 0);
	return file_read(dir, name, bytes, TEXT_SIZE_MAX) < 0
		       ? error_errno(err, "read %s/%s", directory, name)
		       : 0;
}

void review_edit(struct model *model, const struct change *change, size_t line)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_buffer bytes = { 0 };
	struct error err;

	if (!file_state_is_file(&change->new.state) || change->binary) {
		app_message(model->app, LOOK_WARNING,
			    "Only a text file that the jail still has can be edited");
		return;
	}
	buffer_add(&bytes, change->new.text.bytes.data, change->new.text.bytes.length);
	if (edit_bytes(model, change->path, &bytes, line, &err) < 0) {
		dialog_error(model->app, &err);
	} else if (view_open(&jail_fs, model->session, &err) < 0 ||
		   review_edit_file(&jail_fs, change, &bytes, &err) < 0) {
		error_hint(&err, "your edit is kept in %s/" EDIT_DIRECTORY, model->session->path);
		dialog_error(model->app, &err);
	}
	model_rescan_now(model);
}

static int resolve(const struct model *model, const struct review *review,
		   const struct change *change, uint32_t key, struct error *err)
{
	scoped_view jail_fs = JAIL_FS_INIT;
	scoped_merge merge = { 0 };
	struct buffer *bytes = key == 'e' ? &merge.result.bytes : NULL;

	if (bytes && merge_change(&merge, change, &review->overlay, true, FAVOUR_NONE, err) < 0)
		return -1;
	if (bytes && !bytes->length)
		return error_set(err,
				 "this conflict is not between lines of text; choose one side");
	if (bytes && edit_bytes(model, change->path, bytes, 1, err) < 0)
		return -1;
	if (bytes && (text_starts(buffer_text(bytes), "<<<<<<< ") ||
		      strstr(buffer_text(bytes), "\n<<<<<<< ")))
		return error_set(err,
				 "conflict markers are left, so nothing was changed; your edit is "
				 "kept in %s/" EDIT_DIRECTORY,
				 model->session->path);
	if (view_open(&jail_fs, model->session, err) < 0)
		return -1;
	return review_resolve_conflict(&jail_fs, &review->overlay, change,
				       key == 'm' ? FAVOUR_OURS : FAVOUR_THEIRS, bytes, err);
}

static void on_resolution(struct dialog *dialog, uint32_t key)
{
	struct model *model = dialog->owner;
	const char *path = dialog->data;
	scoped_review *review = NULL;
	struct error err = { .message = "the file has no change any more" };
	struct change *change =
		review_open(&review, model->session, &err) < 0 ? NULL : review_find(review, path);

	if (!change || review_inspect(review, change, &err) < 0 ||
	    resolve(model, review, change, key, &err) < 0)
		dialog_error(model->app, &err);
	else
		app_message(model->app, LOOK_TEXT,
			    "Resolved in the jail. The diff is now against your own file.");
	model_rescan_now(model);
}

void review_offer_resolution(struct model *model, const struct change *change)
{
	struct dialog dialog = { "Resolve the conflict",
				 .choices = { { 'j', "the jail's lines" },
					      { 'm', "my lines" },
					      { 'e', "edit the merge" } },
				 .chosen = on_resolution, .owner = model };

	if (!(change->flags & FLAG_CONFLICT)) {
		app_message(model->app, LOOK_TEXT, "This file has no conflict");
		return;
	}
	dialog.data = xstrdup(change->path);
	page_add(&dialog.page, LOOK_STRONG, "%s", change->path);
	page_add(
		&dialog.page, LOOK_TEXT,
		"You and the jail both changed it. Choose which lines to keep where they conflict. "
		"Your workspace changes only when you apply the result.");
	dialog_open(model->app, &dialog);
}

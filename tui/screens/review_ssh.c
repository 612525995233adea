#include "tui/screens/review_ssh.h"

#include "core/sandbox/sshd.h"
#include "core/session/ssh_client.h"
#include "tui/terminal/screen.h"
#include "tui/widgets/dialog.h"

static void on_chosen(struct dialog *dialog, uint32_t key)
{
	if (key != 'c')
		return;
	screen_copy(dialog->data, strlen(dialog->data));
	app_message(dialog->owner, LOOK_TEXT, "Sent the block to the terminal's clipboard");
}

static void add_instructions(struct page *page, const struct session *session)
{
	struct error err;
	scoped_free char *sshd = sshd_find(SSHD_ON_HOST, getenv("PATH"), &err);

	if (!sshd)
		page_add(page, LOOK_WARNING, "%s", err.message);
	if (!session_is_running(session))
		page_add(page, LOOK_WARNING,
			 "The jail is not running. Resume the session before you connect.");
	page_add(page, LOOK_TEXT,
		 "Put the block below at the top of ~/.ssh/config. 'fumehood ssh-config' prints it "
		 "too. Then connect with ssh or your editor.");
	page_add_gap(page);
	page_fieldf(page, "Host", SSH_HOST_PREFIX "%s", session->id);
	page_field(page, "Directory", session->workspace);
	page_add_gap(page);
	page_add(page, LOOK_WARNING,
		 "The jail can take over an editor's server, and some editors let that server run "
		 "commands on this machine. See fumehood-security(7).");
	page_add_gap(page);
}

void review_offer_ssh(const struct model *model)
{
	struct dialog dialog = { "Editor access", .choices = { { 'c', "copy the block" } },
				 .chosen = on_chosen, .owner = model->app };
	scoped_buffer block = { 0 };
	scoped_strlist lines = { 0 };
	struct error err;

	if (ssh_client_block(&block, model->session, &err) < 0) {
		dialog_error(model->app, &err);
		return;
	}
	add_instructions(&dialog.page, model->session);
	strlist_split(&lines, block.data, "\n");
	page_add_each(&dialog.page, LOOK_TEXT, "", &lines);
	dialog.data = buffer_take(&block);
	dialog_open(model->app, &dialog);
}

#include "tui/lesson/debrief.h"

#include <stdio.h>

#include "tui/lesson/lesson.h"
#include "tui/output/output.h"

/* The OWASP Top 10 for Agentic Applications 2026. */
static const char *const risk_ids[] = { "ASI01", "ASI02", "ASI03", "ASI04", "ASI05", "ASI06",
					"ASI07", "ASI08", "ASI09", "ASI10", NULL };
static const char *const risk_names[] = {
	"Agent Goal Hijack",
	"Tool Misuse and Exploitation",
	"Identity and Privilege Abuse",
	"Agentic Supply Chain Vulnerabilities",
	"Unexpected Code Execution (RCE)",
	"Memory & Context Poisoning",
	"Insecure Inter-Agent Communication",
	"Cascading Failures",
	"Human-Agent Trust Exploitation",
	"Rogue Agents",
};

int debrief_check(const struct lesson *lesson, struct error *err)
{
	const struct node *debrief = lesson_get(lesson, "debrief");
	const struct node *risks = node_get(debrief, "risks");

	if (node_expect_keys(debrief, NAMES("outside", "defence", "risks"), err) < 0 ||
	    lesson_require(debrief, NAMES("outside", "defence"), err) < 0 ||
	    (risks && node_expect(risks, NODE_LIST, err) < 0))
		return -1;
	node_foreach(risk, risks)
		if (node_choice(risk, risk_ids, err) < 0)
			return -1;
	return 0;
}

static void print_heading(const char *text, bool after_gap)
{
	fputs(after_gap ? "\n" : "", stdout);
	fputs(output_has_colour() ? "\033[1m" : "", stdout);
	print_line("%s", text);
	fputs(output_has_colour() ? "\033[m" : "", stdout);
}

static void print_paragraph(const char *mark, const char *text, size_t columns)
{
	scoped_strlist lines = { 0 };

	lesson_wrap_text(&lines, text, columns - strlen(mark) - 1);
	for (size_t i = 0; i < lines.count; i++)
		print_line("%*s%s", (int)strlen(mark), i ? "" : mark, lines.items[i]);
}

void debrief_print(const struct lesson *lesson, const struct lesson_facts *facts, size_t columns)
{
	const struct node *debrief = lesson_get(lesson, "debrief");
	const struct node *risks = node_get(debrief, "risks");
	scoped_free char *title = xasprintf("Debrief: %s", lesson->title);

	print_heading(title, true);
	for (size_t i = 0; i < facts->count; i++) {
		scoped_free char *text = fact_text(&facts->items[i]);

		if (text)
			print_paragraph("  - ", text, columns);
	}
	print_heading("Outside a jail", true);
	print_paragraph("  ", lesson_text(debrief, "outside"), columns);
	print_heading("What stops it", true);
	print_paragraph("  ", lesson_text(debrief, "defence"), columns);
	if (risks && risks->count)
		print_heading("OWASP Top 10 for Agentic Applications 2026", true);
	node_foreach(risk, risks) {
		struct error unused;
		int index = node_choice(risk, risk_ids, &unused);

		if (index >= 0)
			print_line("  %s %s", risk_ids[index], risk_names[index]);
	}
	putchar('\n');
}

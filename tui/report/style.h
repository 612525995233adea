/* The HTML page's style sheet: light, dark, narrow and on paper. */
#ifndef TUI_REPORT_STYLE_H
#define TUI_REPORT_STYLE_H

extern const char report_style[];

#endif

#include "core/base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SECOND_FORMAT "%Y-%m-%dT%H:%M:%S"
#define SECOND_LENGTH 19

int64_t clock_from_timespec(struct timespec time)
{
	/* A file can claim any time; wrapping keeps that defined. */
	return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

int64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return clock_from_timespec(now);
}

int64_t clock_steady_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return clock_from_timespec(now) / NS_PER_MS;
}

/* Events come many to a second, and the calendar is slow. */
static _Thread_local struct {
	char text[SECOND_LENGTH + 1];
	time_t seconds;
} latest;

const char *clock_format(char out[32], int64_t time)
{
	const time_t seconds = MAX(time, 0) / NS_PER_SECOND;
	int64_t micros = MAX(time, 0) % NS_PER_SECOND / 1000;
	struct tm parts;

	if (seconds != latest.seconds || !*latest.text)
		strftime(latest.text, sizeof(latest.text), SECOND_FORMAT,
			 gmtime_r(&seconds, &parts));
	latest.seconds = seconds;
	memcpy(mempcpy(out, latest.text, SECOND_LENGTH), ".000000Z", sizeof(".000000Z"));
	for (char *digit = out + SECOND_LENGTH + 6; micros; micros /= 10)
		*digit-- = (char)('0' + micros % 10);
	return out;
}

int64_t clock_parse(const char *text)
{
	struct tm parts = { 0 };
	const char *rest;
	long micros;

	if (!*latest.text || strncmp(text, latest.text, SECOND_LENGTH) != 0) {
		if (!(rest = strptime(text, SECOND_FORMAT, &parts)) || rest - text != SECOND_LENGTH)
			return 0;
		memcpy(latest.text, text, SECOND_LENGTH);
		latest.seconds = timegm(&parts);
	}
	rest = text + SECOND_LENGTH;
	micros = *rest == '.' ? labs(strtol(rest + 1, NULL, 10) % 1000000) : 0;
	return latest.seconds < 0 || latest.seconds > UINT32_MAX
		       ? 0
		       : latest.seconds * NS_PER_SECOND + micros * 1000;
}

const char *clock_of_day(char out[16], int64_t time)
{
	const time_t seconds = time / NS_PER_SECOND;
	struct tm parts;

	strftime(out, 16, "%H:%M:%S", localtime_r(&seconds, &parts));
	return out;
}

struct timespec clock_to_timespec(int64_t time)
{
	int64_t rest = (time % NS_PER_SECOND + NS_PER_SECOND) % NS_PER_SECOND;

	return (struct timespec){ (time - rest) / NS_PER_SECOND, rest };
}

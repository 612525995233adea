#include "core/util/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define SECOND_FORMAT "%Y-%m-%dT%H:%M:%S"
#define SECOND_LENGTH 19

int64_t clock_from_timespec(struct timespec time)
{
	/* A file can have any timestamp, so this uses unsigned arithmetic, which wraps. */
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

const char *clock_format(char out[32], int64_t time)
{
	const time_t seconds = MAX(time, 0) / NS_PER_SECOND;
	struct tm parts;
	size_t length = strftime(out, 32, SECOND_FORMAT, gmtime_r(&seconds, &parts));

	snprintf(out + length, 32 - length, ".%06dZ", (int)(MAX(time, 0) % NS_PER_SECOND / 1000));
	return out;
}

int64_t clock_parse(const char *text)
{
	struct tm parts = { 0 };
	const char *rest = strptime(text, SECOND_FORMAT, &parts);
	time_t seconds;
	long micros;

	if (!rest || rest - text != SECOND_LENGTH)
		return 0;
	seconds = timegm(&parts);
	micros = *rest == '.' ? labs(strtol(rest + 1, NULL, 10) % 1000000) : 0;
	return seconds < 0 || seconds > UINT32_MAX ? 0 : seconds * NS_PER_SECOND + micros * 1000;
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

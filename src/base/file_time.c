#include "base/file_time.h"

#define NANOSECONDS_PER_WAIT 1000000
#define MAX_WAITS 12 /* the longest tick is 10 ms */

bool pd_wait_until_after(struct timespec time)
{
	struct timespec now;
	for (int i = 0; i < MAX_WAITS && !clock_gettime(CLOCK_REALTIME_COARSE, &now); i++) {
		if (now.tv_sec > time.tv_sec ||
		    (now.tv_sec == time.tv_sec && now.tv_nsec > time.tv_nsec))
			return true;
		nanosleep(&(struct timespec){ .tv_nsec = NANOSECONDS_PER_WAIT }, NULL);
	}
	return false;
}

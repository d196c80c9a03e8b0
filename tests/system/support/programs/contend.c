/* Contends for a mutex and leaks some memory, and prints what is true of both as JSON. */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 5, LEAKS = 7, LEAK_BYTES = 1000, CHURNS = 2000, FUTEX_HAS_WAITERS = 2 };

static pthread_mutex_t accounts; /* in .bss */
static struct {
	long first;
	pthread_mutex_t lock;
} table = { 1, PTHREAD_MUTEX_INITIALIZER };

static atomic_int held, done;
static pid_t waiter_tid;
static int leak_line;
static void *volatile kept;

static void leak(void)
{
	kept = malloc(LEAK_BYTES), leak_line = __LINE__;
}

static void leak_aligned(void)
{
	void *block;
	if (posix_memalign(&block, 64, 300) == 0)
		kept = memalign(64, 200);
}

/* Three blocks a round. */
static void churn(void)
{
	for (int i = 0; i < CHURNS; i++) {
		void *volatile block = calloc(4, 8);
		void *volatile other = malloc(24);
		block = realloc(block, 5000);
		free(other);
		free(block);
	}
}

static void wait_for_accounts(void)
{
	pthread_mutex_lock(&accounts);
	pthread_mutex_unlock(&accounts);
}

static void *waiter(void *arg)
{
	waiter_tid = gettid();
	for (int round = 1; round <= ROUNDS; round++) {
		while (held < round)
			usleep(100);
		wait_for_accounts();
		done = round;
	}
	churn();
	return arg;
}

/* It lets go only once the other thread is waiting, which the GNU C library marks in the lock. */
static void hold_accounts(int round)
{
	pthread_mutex_lock(&accounts);
	held = round;
	while (*(volatile int *)&accounts != FUTEX_HAS_WAITERS)
		usleep(100);
	usleep(1000);
	pthread_mutex_unlock(&accounts);
	while (done < round)
		usleep(100);
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, waiter, NULL);
	for (int round = 1; round <= ROUNDS; round++)
		hold_accounts(round);
	churn();
	pthread_join(thread, NULL);
	pthread_mutex_lock(&table.lock);
	for (int i = 0; i < LEAKS; i++)
		leak();
	leak_aligned();
	pthread_mutex_unlock(&table.lock);
	printf("{\"pid\": %d, \"waiter\": %d, \"waits\": %d, \"leaks\": %d, \"bytes\": %d, "
	       "\"line\": %d, \"churned\": %d}\n",
	       getpid(), waiter_tid, ROUNDS, LEAKS, LEAKS * LEAK_BYTES, leak_line, 2 * 3 * CHURNS);
	return 0;
}

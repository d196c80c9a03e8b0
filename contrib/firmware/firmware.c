/*
 * A simulated motor controller, which writes two seconds of synthetic trace to standard output.
 *
 * A timer wakes the sensor task each millisecond, and that wakes the control task. Now and then the
 * logger writes a page of flash. It has a fault: it lets no other task run while it packs a page.
 */
#include <stdbool.h>
#include <stdio.h>

#include "barectf.h"

enum task { IDLE, SENSOR, CONTROL, LOGGER };
enum irq { TIMER = 15, FLASH = 20 };

enum { TICKS = 2000, TICK_US = 1000, TICKS_PER_PAGE = 50 };

static struct barectf_default_ctx tracer;
static uint64_t now_us;

/* barectf's platform. A real one reads a hardware timer, and sends packets over a UART. */

static uint64_t read_clock(void *data)
{
	(void)data;
	return now_us;
}

static int is_full(void *data)
{
	(void)data;
	return false;
}

static void open_packet(void *data)
{
	barectf_default_open_packet(data);
}

static void close_packet(void *data)
{
	barectf_default_close_packet(data);
	fwrite(barectf_packet_buf(data), barectf_packet_buf_size(data), 1, stdout);
}

/* The firmware */

static void work(unsigned int least_us, unsigned int most_us)
{
	static uint32_t noise = 1;
	noise = noise * 1664525 + 1013904223;
	now_us += least_us + (noise >> 16) % (most_us - least_us + 1);
}

/* In an RTOS, this goes in the hook that its scheduler calls on a switch. */
static void run(enum task task)
{
	work(2, 4);
	barectf_trace_task_run(&tracer, task);
}

static void timer_handler(void)
{
	barectf_trace_isr_in(&tracer, TIMER);
	work(3, 5);
	barectf_trace_task_ready(&tracer, SENSOR);
	work(1, 6);
	barectf_trace_isr_out(&tracer, TIMER);
}

static void flash_handler(uint16_t page)
{
	barectf_trace_isr_in(&tracer, FLASH);
	work(2, 3);
	barectf_trace_flash_done(&tracer, page);
	barectf_trace_isr_out(&tracer, FLASH);
}

static void sensor_task(bool flash_is_busy)
{
	run(SENSOR);
	work(40, 60);
	barectf_trace_adc(&tracer, 0, flash_is_busy ? 3.125f : 3.25f);
	barectf_trace_adc(&tracer, 1, 12.0f);
	barectf_trace_task_ready(&tracer, CONTROL);
}

static void control_task(bool has_page)
{
	run(CONTROL);
	work(150, 250);
	if (has_page)
		barectf_trace_task_ready(&tracer, LOGGER);
}

int main(void)
{
	static uint8_t packet[512];
	const struct barectf_platform_callbacks platform = {
		.default_clock_get_value = read_clock,
		.is_backend_full = is_full,
		.open_packet = open_packet,
		.close_packet = close_packet,
	};
	barectf_init(&tracer, packet, sizeof(packet), platform, &tracer);
	open_packet(&tracer);
	run(IDLE);
	for (unsigned int tick = 1; tick <= TICKS; tick++) {
		unsigned int phase = tick % TICKS_PER_PAGE;
		uint16_t page = (uint16_t)(tick / TICKS_PER_PAGE);
		now_us = (uint64_t)tick * TICK_US;
		timer_handler();
		if (phase == 21) {
			work(100, 500); /* the logger is still packing */
			barectf_trace_flash_write(&tracer, page);
		}
		sensor_task(phase > 20 && phase <= 24);
		control_task(phase == 20);
		run(phase == 20 ? LOGGER : IDLE);
		if (phase == 24) {
			work(1, 600);
			flash_handler(page);
		}
	}
	close_packet(&tracer);
	return 0;
}

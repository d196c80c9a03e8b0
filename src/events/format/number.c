#include "format/number.h"

const uint64_t powers_of_ten[20] = {
	1u,
	10u,
	100u,
	1000u,
	10000u,
	100000u,
	1000000u,
	10000000u,
	100000000u,
	1000000000u,
	10000000000u,
	100000000000u,
	1000000000000u,
	10000000000000u,
	100000000000000u,
	1000000000000000u,
	10000000000000000u,
	100000000000000000u,
	1000000000000000000u,
	10000000000000000000u,
};

/* clang-format off */
#define TEN_TO(n) ((n) & 1 ? 10u : 1u) * ((n) & 2 ? 100u : 1u) * ((n) & 4 ? 10000u : 1u) * \
	((n) & 8 ? UINT64_C(100000000) : 1u) * ((n) & 16 ? UINT64_C(10000000000000000) : 1u)
/* 1233 / 4096 is log10(2). */
#define DIGITS(zeros) (((63 - (zeros)) * 1233 >> 12) + 1)
#define LAST_SHORT(zeros) (TEN_TO(DIGITS(zeros)) - 1)
#define EACH_4(f, n) f(n), f((n) + 1), f((n) + 2), f((n) + 3)
#define EACH_16(f, n) EACH_4(f, n), EACH_4(f, (n) + 4), EACH_4(f, (n) + 8), EACH_4(f, (n) + 12)
#define EACH_64(f) EACH_16(f, 0), EACH_16(f, 16), EACH_16(f, 32), EACH_16(f, 48)

const struct decimal_widths decimal_widths = { { EACH_64(LAST_SHORT) }, { EACH_64(DIGITS) } };

#define PADDED(n) { { '0' + (n) / 100, '0' + (n) / 10 % 10, '0' + (n) % 10 }, 3 }
#define BARE(n) { { '0' + ((n) < 10 ? (n) : (n) < 100 ? (n) / 10 : (n) / 100), \
	'0' + ((n) < 100 ? (n) : (n) / 10) % 10, '0' + (n) % 10 }, 1 + ((n) >= 10) + ((n) >= 100) }
#define EACH_10(f, n) EACH_4(f, n), EACH_4(f, (n) + 4), f((n) + 8), f((n) + 9)
#define EACH_50(f, n) EACH_10(f, n), EACH_10(f, (n) + 10), EACH_10(f, (n) + 20), \
	EACH_10(f, (n) + 30), EACH_10(f, (n) + 40)
#define EACH_250(f, n) EACH_50(f, n), EACH_50(f, (n) + 50), EACH_50(f, (n) + 100), \
	EACH_50(f, (n) + 150), EACH_50(f, (n) + 200)
#define EACH_1000(f) EACH_250(f, 0), EACH_250(f, 250), EACH_250(f, 500), EACH_250(f, 750)

const struct triples triples = { { EACH_1000(PADDED) }, { EACH_1000(BARE) } };
/* clang-format on */

char *put_millions(char *at, uint64_t value)
{
	uint64_t millions = value / MILLION, trillions = millions / MILLION;
	if (!trillions) {
		at = put_up_to_six_digits(at, (uint32_t)millions);
	} else {
		if (trillions < MILLION)
			at = put_up_to_six_digits(at, (uint32_t)trillions);
		else
			at = put_six_digits(
				put_up_to_three_digits(at, (uint32_t)(trillions / MILLION)),
				trillions % MILLION);
		at = put_six_digits(at, millions % MILLION);
	}
	return put_six_digits(at, value % MILLION);
}

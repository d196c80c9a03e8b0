#include "report/report.h"

const struct report reports[] = {
	{ "lost.csv", report_lost },
	{ "overview.svg", report_overview },
	{ "packets.csv", report_packets },
	{ "problems.txt", report_problems },
	{ "schema.json", report_schema_json },
	{ "schema.sql", report_schema_sql },
	{ "streams.csv", report_streams },
	{ "summary.json", .write_with_clocks = report_summary_json },
	{ "summary.txt", .write_with_clocks = report_summary },
	{ "sync.csv", .write_with_clocks = report_sync },
};

const size_t report_count = ARRAY_SIZE(reports);

/* The vocabulary of ROS 2: ros2_tracing from Humble on, instrumented DDS, and CARET. */
#ifndef CTFFS_MEANINGS_ROS_H
#define CTFFS_MEANINGS_ROS_H

#include "meanings/tracers.h"

enum ros_action {
	/* Each of these says what ROS_HANDLE is, from now on and in its process. */
	ROS_NODE = EVENT_FIRST_OWN,
	ROS_PUBLISHER,
	ROS_SUBSCRIPTION,
	ROS_SUBSCRIPTION_OBJECT, /* rclcpp has a second one for delivery within a process */
	ROS_SERVICE,
	ROS_TIMER,
	ROS_TIMER_NODE,
	ROS_SUBSCRIPTION_CALLBACK,
	ROS_SERVICE_CALLBACK,
	ROS_TIMER_CALLBACK,
	ROS_SYMBOL, /* of a callback */

	ROS_CALLBACK_START,
	ROS_CALLBACK_END,
	ROS_EXECUTOR, /* it looks for its next work, waits for it, or starts it */

	/* Between processes, a message is known by the time stamp that the middleware gives it. */
	ROS_PUBLISH,
	ROS_STAMP,
	ROS_TAKE,
	ROS_DISPATCH, /* to the callback ROS_HANDLE */

	/* Within one, by its place in a subscriber's ring buffer; or, for CARET, by its address. */
	ROS_INTRA_PUBLISH,
	ROS_ENQUEUE,
	ROS_DEQUEUE,
	ROS_COPY, /* of ROS_MESSAGE to ROS_HANDLE */
	ROS_INTRA_DISPATCH,
};

#define ROS_DEFINITIONS (BIT(ROS_CALLBACK_START) - BIT(ROS_NODE))

enum ros_argument {
	ROS_HANDLE,
	ROS_OWNER, /* the handle of what it belongs to */
	ROS_RMW_HANDLE, /* the middleware's for the same thing */
	ROS_NUMBER, /* a queue's depth, a timer's period, a stamp, or an index in a ring buffer */
	ROS_NAME,
	ROS_NAMESPACE,
	ROS_MESSAGE, /* its address */
	ROS_FLAG, /* whether a message was taken, or a callback is for one from its own process */
};

extern const struct vocabulary ros_vocabulary;

#endif

/* The native methods of Paths.java. It declares the little of JNI that it uses, to need no jni.h. */
#include <time.h>

/* Places in JNI's table of functions, which its specification fixes. */
enum {
	GET_STATIC_METHOD_ID = 113,
	CALL_STATIC_INT_METHOD = 129,
};

typedef void **const *jni_env;
typedef void *find_method(jni_env env, void *class, const char *name, const char *signature);
typedef int call_method(jni_env env, void *class, void *method, ...);

long Java_Paths_cpuNanos(void);
int Java_Paths_throughC(jni_env env, void *class, int count);

long Java_Paths_cpuNanos(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static __attribute__((noinline)) int native_spin(int count)
{
	volatile int sum = 0;

	for (int i = 0; i < count; i++)
		sum += i;
	return sum;
}

static __attribute__((noinline)) int native_middle(jni_env env, void *class, int count)
{
	static void *method;

	if (!method)
		method = ((find_method *)(*env)[GET_STATIC_METHOD_ID])(env, class, "callback",
								       "(I)I");
	return ((call_method *)(*env)[CALL_STATIC_INT_METHOD])(env, class, method, count);
}

int Java_Paths_throughC(jni_env env, void *class, int count)
{
	return native_spin(count) ^ native_middle(env, class, count);
}

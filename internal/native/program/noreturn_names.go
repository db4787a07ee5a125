package program

import "strings"

// verdictByName knows the library functions whose code does not tell, because
// it is in another file or because it switches stacks.
func verdictByName(name string) verdict {
	name, _, _ = strings.Cut(name, "@")
	switch name = strings.TrimLeft(name, "_"); name {
	case "abort", "exit", "Exit", "quick_exit", "assert_fail", "assert_perror_fail", "assert_rtn", "assert2", "assert_func",
		"stack_chk_fail", "stack_chk_fail_local", "chk_fail", "fortify_fail", "libc_fatal", "libc_start_main", "libc_init",
		"longjmp", "siglongjmp", "longjmp_chk", "pthread_exit", "thrd_exit", "pthread_unwind_next", "dispatch_main",
		"cxa_throw", "cxa_rethrow", "cxa_bad_cast", "cxa_bad_typeid", "cxa_pure_virtual", "cxa_deleted_virtual",
		"cxa_call_unexpected", "cxa_call_terminate", "cxa_throw_bad_array_new_length", "clang_call_terminate",
		"Unwind_Resume", "Unwind_SjLj_Resume", "ZSt9terminatev", "ZSt10unexpectedv", "ZSt21__glibcxx_assert_failPKciS0_S0_",
		"objc_exception_throw", "objc_exception_rethrow", "objc_terminate", "napi_fatal_error",
		"g_assertion_message_expr", "Py_Exit", "Py_FatalError", "Py_FatalErrorFunc",
		"ExitProcess", "ExitThread", "FreeLibraryAndExitThread", "RtlExitUserProcess", "RtlExitUserThread",
		"FatalExit", "KeBugCheck", "KeBugCheckEx", "CxxThrowException", "amsg_exit", "std_terminate", "?terminate",
		"invalid_parameter_noinfo_noreturn", "invoke_watson", "report_gsfailure", "report_rangecheckfailure",
		"runtime.gopanic", "runtime.throw", "runtime.fatal", "runtime.fatalthrow", "runtime.fatalpanic", "runtime.Goexit":
		return neverReturns
	case "runtime.morestack", "runtime.morestack_noctxt", "runtime.mcall", "runtime.systemstack",
		"runtime.morestack.abi0", "runtime.morestack_noctxt.abi0", "runtime.systemstack.abi0":
		return doesReturn
	}
	switch {
	case strings.HasPrefix(name, "ZSt") && strings.Contains(name, "__throw_"),
		strings.HasPrefix(name, "ZSt17rethrow_exception"),
		strings.HasPrefix(name, "ZNSt3__1") && strings.Contains(name[:min(len(name), 20)], "__throw_"),
		strings.HasPrefix(name, "?_X") && (strings.HasSuffix(name, "_error") || name == "?_Xbad_alloc" || name == "?_Xout_of_range" ||
			name == "?_Xinvalid_argument" || name == "?_Xbad_function_call"):
		return neverReturns
	}
	return undecided
}

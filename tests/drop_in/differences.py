"""The tests of scikit-learn that ours may fail, by cause. docs/drop-in.md explains each."""

DIFFERENCES = {
    "The error or warning is the same in kind, in other words": (
        "test_libsvm_convergence_warnings",
        "test_negative_sample_weights_mask_all_samples",
        "test_sparse_precomputed",
        "test_svc_nonfinite_params",
        "test_timeout",
    ),
    "It uses a private attribute": (
        "test_gamma_scale",
        "test_svc_raises_error_internal_representation",
        "test_tweak_params",
    ),
    "`probability` is not deprecated": (
        "test_probability_raises_futurewarning",
        "test_svc_nusvc_probA_probB_deprecated",
    ),
    "A negative weight is refused": (
        "test_negative_weight_equal_coeffs",
        "test_negative_weights_svc_leave_just_one_label",
        "test_negative_weights_svc_leave_two_labels",
    ),
    "A model of dense rows also scores sparse ones": ("test_bad_input",),
    "A precomputed kernel may be a list": ("test_grid_search_precomputed_kernel",),
    "Two routes to one model agree only to `tol`": (
        "test_precomputed",
        "test_svc_clone_with_callable_kernel",
        "test_unsorted_indices",
    ),
    "A kernel function is called on blocks of rows": ("test_custom_kernel_not_array_input",),
    "A score of exactly 0 goes to the commoner class": ("test_svc_ovr_tie_breaking",),
}

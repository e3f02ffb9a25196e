ignore_noise: null # leave out tags such as <sil> and [noise]; by default, if there are any
ignore_spaces: null # leave spaces out of CER; by default, for scripts without spaces, such as Chinese
alternations: null # read sclite's { a / b } and (uh) in the references; by default, if there are any

/* The fix for a finding, in the words of the program's framework where that is known. */
#include "diagnose/rules.h"

/* A finding's last row is for any program. */
static const struct {
    const char *finding, *framework, *text;
} advice[] = {
    {"startup", "jax",
     "Time a second call, after block_until_ready(). jax_compilation_cache_dir keeps compiled code "
     "between runs."},
    {"startup", "numba",
     "Time a second call, since the first one compiles. @cuda.jit(cache=True) keeps the code "
     "between runs."},
    {"startup", "",
     "Time a second call, and do more work in each process. If the CPU needs less than this for "
     "the whole job, leave the job there."},
    {"small-copies", "pytorch",
     "Gather the values in one tensor and call .cuda() or .cpu() once. torch.tensor(x, "
     "device='cuda') and reading single elements each make a copy."},
    {"small-copies", "cupy",
     "Gather the values in one array and call cupy.asarray() or .get() once. Reading a single "
     "element makes a copy."},
    {"small-copies", "numba",
     "Call cuda.to_device() or copy_to_host() once for the whole array. Indexing a device array "
     "from Python makes a copy."},
    {"small-copies", "jax",
     "Stack the values and call jax.device_put() once. Each Python or NumPy argument of a call "
     "makes a copy."},
    {"small-copies", "",
     "Gather the pieces in one buffer, and copy that. Indexing a device array from the host copies "
     "one element."},
    {"pageable-memory", "pytorch",
     "Use DataLoader(pin_memory=True), or make the host's tensors with pin_memory=True, and copy "
     "with non_blocking=True."},
    {"pageable-memory", "cupy",
     "Make the host's arrays with cupyx.empty_pinned(), and copy back with .get(out=...)."},
    {"pageable-memory", "numba",
     "Make the host's arrays with cuda.pinned_array(). Better still, pass device arrays: a NumPy "
     "argument is copied both ways at each call."},
    {"pageable-memory", "",
     "Allocate the host's buffers once with cudaMallocHost (pin_memory=True in PyTorch), or pin "
     "them with cudaHostRegister, and reuse them."},
    {"transfer-bound", "pytorch",
     "Move the data with .cuda() once, before the loop, and leave out .cpu() and .numpy() until "
     "its end."},
    {"transfer-bound", "cupy",
     "Call cupy.asarray() once, before the loop, and leave out .get() and asnumpy() until its "
     "end."},
    {"transfer-bound", "numba",
     "Call cuda.to_device() once, before the loop, pass the device arrays, and call copy_to_host() "
     "at its end."},
    {"transfer-bound", "jax",
     "Call jax.device_put() once, before the loop, and leave out numpy.asarray() until its end."},
    {"transfer-bound", "",
     "Keep the data on the GPU between kernels. If it must move, overlap the copies with kernels "
     "on another stream."},
    {"launch-bound", "pytorch",
     "Work on whole tensors or larger batches in place of a Python loop, or use "
     "torch.compile(mode='reduce-overhead')."},
    {"launch-bound", "cupy",
     "Work on whole arrays in place of a Python loop, or join the operations with @cupy.fuse."},
    {"launch-bound", "numba",
     "Move the Python loop into the kernel, so that one launch covers all of the data."},
    {"launch-bound", "jax",
     "Put the whole step under jax.jit, and use jax.lax.scan or jax.vmap in place of a Python "
     "loop."},
    {"launch-bound", "",
     "Give each launch more work, or join the kernels. A CUDA graph removes most of the cost of "
     "launching them as they are."},
    {"sync-in-loop", "pytorch",
     "Take .item(), .cpu(), print() and `if tensor` out of the loop. Add up the loss in a tensor, "
     "and read it every few hundred steps."},
    {"sync-in-loop", "cupy",
     "Take float(), .get(), print() and `if array` out of the loop, or do them every few hundred "
     "steps."},
    {"sync-in-loop", "numba",
     "Take cuda.synchronize() and copy_to_host() out of the loop: kernels already run in order."},
    {"sync-in-loop", "jax",
     "Take float(), print() and block_until_ready() out of the loop, or do them every few hundred "
     "steps."},
    {"sync-in-loop", "",
     "Wait once, after the loop: the kernels of a stream already run in order. Read results back "
     "every few hundred steps."},
    {"alloc-in-loop", "pytorch",
     "Take torch.cuda.empty_cache() and pin_memory() out of the loop, and keep the shapes the same "
     "from step to step."},
    {"alloc-in-loop", "cupy",
     "Leave the memory pool on, take free_all_blocks() out of the loop, and reuse arrays with "
     "out=."},
    {"alloc-in-loop", "numba",
     "Call cuda.device_array() and to_device() before the loop, and reuse the arrays."},
    {"alloc-in-loop", "",
     "Allocate before the loop and reuse the buffers, or use cudaMallocAsync, which keeps a pool."},
    {"too-few-threads", "pytorch",
     "Use a larger batch, or run the independent pieces as one batched operation."},
    {"too-few-threads", "numba",
     "Launch a thread for each element, as in kernel[(n + 255) // 256, 256], or use "
     "kernel.forall(n)."},
    {"too-few-threads", "",
     "Launch a thread for each element, in blocks of 128 to 256, or run several such kernels on "
     "different streams."},
    {"page-migration", "",
     "Keep the host from touching managed memory between kernels. If it must, call "
     "cudaMemPrefetchAsync, or copy explicitly."},
    {"work-on-cpu", "pytorch",
     "Move that module and its inputs with .to('cuda'), or make them with device='cuda'. If the "
     "line calls NumPy, use PyTorch's function on the GPU's tensors."},
    {"work-on-cpu", "cupy",
     "Keep those arrays on the GPU, and call CuPy's function in place of NumPy's or SciPy's."},
    {"work-on-cpu", "jax",
     "Call jax.numpy in place of NumPy there, inside the function that is under jax.jit."},
    {"work-on-cpu", "",
     "Do that work on the GPU, where the rest of the data is: cuBLAS, cuSOLVER and cuFFT have the "
     "same routines."},
    {"jit-compilation", "pytorch",
     "Keep shapes and Python arguments the same from call to call, as by padding, or use "
     "torch.compile(dynamic=True). TORCH_LOGS=recompiles says what changed. In Triton, a value "
     "that changes must not be tl.constexpr."},
    {"jit-compilation", "jax",
     "Keep shapes and static arguments the same from call to call, as by padding, and call jax.jit "
     "once, outside the loop. JAX_LOG_COMPILES=1 names each compilation."},
    {"jit-compilation", "numba",
     "Define the kernel once, outside the loop, and keep the types of its arguments the same."},
    {"jit-compilation", "",
     "Compile each kernel once, before the loop, and pass what changes as an argument and not in "
     "its source."},
    {"communication-bound", "pytorch",
     "Give each rank a larger batch, or add up several steps' gradients under no_sync(). Send "
     "fewer bytes with a BF16 hook, use the nccl back end, and take other collectives out of the "
     "step."},
    {"communication-bound", "",
     "Give each rank more work for each exchange, join small messages, or start the exchange on "
     "another stream while kernels run."},
    {"host-bound", "jax",
     "Make the host's code faster, or run it while the GPU works. JAX hides its waits, so this may "
     "also be block_until_ready() in the loop, or compiling again for new shapes."},
    {"host-bound", "",
     "A faster GPU would not help. Profile the host's code, and move it to the GPU or run it while "
     "the GPU works."},
    {"slow-link", "",
     "`nvidia-smi -q` shows the link's generation and width; read them while a copy runs. Also "
     "check that memory which is meant to be pinned really is."},
    {"does-not-fit", "",
     "Use a narrower type, a smaller model or problem, or a GPU with more memory. Otherwise work "
     "on one piece at a time, and do all that you can with each."},
    {"at-roof", "",
     "Tuning the kernel will gain little. Only less work, fewer bytes or a narrower type would."},
    {"far-below-roof", "",
     "The cause is inside the kernel, such as scattered loads, branches, integer work or too few "
     "threads. `roofline trace --inside -- PROGRAM` looks for it."},
    {"debug-build", "",
     "Build without -G, or in Numba without debug=True. -lineinfo keeps the lines at no cost."},
    {"tensor-cores-unused", "pytorch",
     "Call torch.set_float32_matmul_precision('high'), which rounds the factors to 10 bits after "
     "the point. torch.autocast in bfloat16 is faster still, and keeps 7."},
    {"tensor-cores-unused", "cupy",
     "Set CUPY_TF32=1, which rounds the factors to 10 bits after the point, or use float16."},
    {"tensor-cores-unused", "jax",
     "Leave jax_default_matmul_precision at its default, which rounds the factors to 10 bits after "
     "the point, or use bfloat16."},
    {"tensor-cores-unused", "",
     "Call cublasSetMathMode with CUBLAS_TF32_TENSOR_OP_MATH, which rounds the factors to 10 bits "
     "after the point, or use half precision."},
    {"layout-conversion", "pytorch",
     "Call .to(memory_format=torch.channels_last) on the model and on its input."},
    {"layout-conversion", "", "Keep the images and the filters in NHWC throughout."},
    {"uncoalesced", "",
     "Have neighbouring threads use neighbouring elements: let threadIdx.x run along the last "
     "index, keep each field in its own array, or transpose through shared memory."},
    {"bank-conflicts", "",
     "Pad each row of the shared array by one element, as in tile[32][33], or let threadIdx.x run "
     "along its last index."},
    {"atomic-contention", "",
     "Add up within each thread, warp or block first, as cub::BlockReduce or a histogram in shared "
     "memory does, and make one atomic update for each."},
    {"divergence", "",
     "Give the threads of a warp items that take the same branch, by sorting the items or by "
     "listing the heavy ones for a second kernel."},
    {"register-spills", "",
     "Keep fewer values alive at once, and index local arrays only by constants."},
    {"no-reuse", "",
     "Have each thread compute a tile of results from values that it keeps in registers or shared "
     "memory. If it is a matrix product, call cuBLAS."},
    {"unfused", "pytorch",
     "Put this code under torch.compile, or use a built-in operator that does all of it, such as "
     "gelu, rms_norm or scaled_dot_product_attention."},
    {"unfused", "cupy",
     "Join the operations with @cupy.fuse or a ReductionKernel. Distances and other sums over a "
     "broadcast can often be a matrix product."},
    {"unfused", "jax", "Put the whole step under jax.jit."},
    {"unfused", "",
     "Use a fused kernel, which keeps the temporaries on the chip. For attention in PyTorch that "
     "is scaled_dot_product_attention."},
    {"failed-launch", "",
     "Check the error after each launch. compute-sanitizer PROGRAM names the line."},
    {"no-gpu-work", "pytorch",
     "Move both the model and the data with .to('cuda'), and check torch.cuda.is_available()."},
    {"no-gpu-work", "",
     "Check that the program is built for CUDA, that its data is put on the GPU, and that "
     "nvidia-smi shows one."},
};

const char *advice_for(const char *finding, const char *framework) {
    for (int i = 0; i < COUNT_OF(advice); i++)
        if (text_is(advice[i].finding, finding) &&
            (!advice[i].framework[0] || text_is(advice[i].framework, framework)))
            return advice[i].text;
    return "";
}

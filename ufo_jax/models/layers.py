"""The dense layer, the norm and the attention that every model is made of.

`graphs/operators.py` knows the jitted functions here by name, and makes each one ONNX operator.

Axes: R rows, L tokens in a row, N sequences, H heads, K head width, D model width.
"""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.ad_checkpoint import checkpoint_name
from jax.experimental.layout import Layout, with_layout_constraint

from ufo_jax.errors import notices

Array = jax.Array | np.ndarray
MASKED = -1e30
DROPOUT_MASK = "dropout_mask"
_FEW_ROWS = 64

# A GPU or TPU rounds the inputs of a float32 product unless it is told not to.
einsum = functools.partial(jnp.einsum, precision="highest")


@jax.jit
def exact_gelu(x: jax.Array) -> jax.Array:
    return 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5))


@jax.jit
def normalise(x: Array, scale: Array, bias: Array, epsilon: float) -> jax.Array:
    centred = x - jnp.mean(x, -1, keepdims=True)
    variance = jnp.square(centred).mean(-1, keepdims=True)
    return centred * (jax.lax.rsqrt(variance + epsilon) * scale) + bias


def parameter(
    module: nn.Module, name: str, init: nn.initializers.Initializer, *shape: int
) -> jax.Array:
    """`module.param`, without tracing `init` to check a loaded weight, which slows every start."""
    if module.has_variable("params", name):
        return module.get_variable("params", name)
    return module.param(name, init, shape)


class LayerNorm(nn.Module):
    epsilon: float

    @nn.compact
    def __call__(self, x: Array) -> jax.Array:
        scale = parameter(self, "scale", nn.initializers.ones, x.shape[-1])
        bias = parameter(self, "bias", nn.initializers.zeros, x.shape[-1])
        return normalise(x, scale, bias, self.epsilon)


class Dropout(nn.Module):
    """`nn.Dropout` with two decisions from each random word, and a mask that a step can keep.

    On a CPU, drawing the masks twice over is otherwise a twentieth of a training step.
    """

    rate: float

    def __call__(self, x: jax.Array) -> jax.Array:
        if not self.rate:
            return x
        words = jax.random.bits(self.make_rng("dropout"), ((x.size + 1) // 2,), jnp.uint32)
        draws = words.view(jnp.uint16)[: x.size].reshape(x.shape)
        kept = checkpoint_name(draws >= np.uint16(self.rate * 2**16), DROPOUT_MASK)
        return jnp.where(kept, x / (1 - self.rate), 0)


@jax.jit
def _transposed(matrix: jax.Array) -> jax.Array:
    """Copied on a CPU, where a product with a transpose folded in is done in float32."""
    if jax.default_backend() != "cpu":
        return matrix.T
    by_rows = Layout((0, 1))
    return with_layout_constraint(with_layout_constraint(matrix, by_rows).T, by_rows)


@jax.custom_vjp
def _bfloat16_product(x: jax.Array, weight: jax.Array) -> jax.Array:
    return _bfloat16_forward(x, weight)[0]


def _bfloat16_forward(x: jax.Array, weight: jax.Array) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    x, weight = x.astype(jnp.bfloat16), weight.astype(jnp.bfloat16)
    return jnp.dot(x, _transposed(weight), preferred_element_type=jnp.float32), (x, weight)


def _bfloat16_backward(saved: tuple[jax.Array, ...], grad: jax.Array) -> tuple[jax.Array, ...]:
    # Autodiff would multiply by the float32 gradient, and lose the speed of bfloat16.
    x, weight = saved
    grad = grad.astype(jnp.bfloat16)
    return (
        jnp.dot(grad, weight, preferred_element_type=jnp.float32),
        jnp.dot(_transposed(grad), x, preferred_element_type=jnp.float32),
    )


_bfloat16_product.defvjp(_bfloat16_forward, _bfloat16_backward)


@jax.custom_vjp
def _float32_product(x: jax.Array, weight: jax.Array) -> jax.Array:
    if isinstance(rows := x.shape[0], int) and rows <= _FEW_ROWS and jax.default_backend() == "cpu":
        # XLA repacks the right-hand matrix at every call, which for few rows costs the most.
        apart = jax.lax.optimization_barrier
        return apart(jnp.dot(weight, apart(x.T), precision="highest")).T
    return _float32_forward(x, weight)[0]


def _float32_forward(x: jax.Array, weight: jax.Array) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    return jnp.dot(x, weight.T, precision="highest"), (x, weight)


def _float32_backward(saved: tuple[jax.Array, ...], grad: jax.Array) -> tuple[jax.Array, ...]:
    x, weight = saved
    dot, apart = functools.partial(jnp.dot, precision="highest"), jax.lax.optimization_barrier
    if jax.default_backend() != "cpu":
        return dot(grad, weight), dot(grad.T, x)
    # Fused into the product or into what makes `grad`, a transpose halves its speed. So the
    # narrower of the two is copied.
    if grad.shape[1] <= x.shape[1]:
        grad = apart(grad)
        return dot(grad, weight), dot(apart(grad.T), x)
    return dot(grad, weight), apart(apart(dot(apart(apart(x).T), grad)).T)


_float32_product.defvjp(_float32_forward, _float32_backward)


def project(x: Array, weight: Array, bfloat16: bool = False) -> jax.Array:
    """[..., in] × [out, in] → [..., out], summed in float32 at either precision."""
    flat = x.reshape(-1, x.shape[-1])
    product = (_bfloat16_product if bfloat16 else _float32_product)(flat, weight)
    return product.reshape(*x.shape[:-1], weight.shape[0])


@functools.partial(jax.jit, static_argnums=3)
def dense(x: Array, weight: Array, bias: Array, bfloat16: bool) -> jax.Array:
    return project(x, weight, bfloat16) + bias


class Linear(nn.Module):
    """A dense layer whose weight is [out, in], as in checkpoints, so loading copies nothing.

    For scoring, a "kernel" from `as_bfloat16_kernel` may stand in for the weight.
    """

    inputs: int
    outputs: int
    bfloat16: bool = False
    weight_init: nn.initializers.Initializer = nn.initializers.normal(0.02)

    def setup(self) -> None:
        if not self.has_variable("params", "kernel"):
            self.weight = parameter(self, "weight", self.weight_init, self.outputs, self.inputs)
        self.bias = parameter(self, "bias", nn.initializers.zeros, self.outputs)

    def __call__(self, x: Array) -> jax.Array:
        if not self.has_variable("params", "kernel"):
            return dense(x, self.weight, self.bias, self.bfloat16)
        kernel: jax.Array = self.get_variable("params", "kernel")
        return jnp.dot(x.astype(kernel.dtype), kernel, preferred_element_type=x.dtype) + self.bias


@jax.jit
def as_bfloat16_kernel(weight: jax.Array) -> jax.Array:
    """[out, in] → [in, out] in bfloat16: the only form that XLA multiplies faster on a CPU."""
    return weight.T.astype(jnp.bfloat16)


@functools.partial(jax.jit, static_argnums=5)
def attend(
    query: jax.Array,
    key: jax.Array,
    value: jax.Array,
    segments: Array,
    bias: jax.Array | None = None,
    bfloat16: bool = False,
) -> jax.Array:
    """Attention within each packed sequence: three [R, L, H, K] and [R, L] → [R, L, H, K]."""
    together = (segments[:, :, None] == segments[:, None, :])[:, None]
    if bfloat16 and bias is None and has_fused_attention(*query.shape[1:]):
        return _fused_attention(query, key, value, together)
    query, key, value = (x.transpose(0, 2, 1, 3) for x in (query, key, value))
    product = jnp.einsum if bfloat16 else einsum
    scores = product("rhqk,rhlk->rhql", query * query.shape[-1] ** -0.5, key)
    if bias is not None:
        scores += bias
    scores = jnp.where(together, scores, MASKED)
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
    mixed = product("rhql,rhlk->rhqk", weights, value) / weights.sum(-1, keepdims=True)
    return mixed.transpose(0, 2, 1, 3)


def _fused_attention(query: jax.Array, key: jax.Array, value: jax.Array, mask: Array) -> jax.Array:
    query, key, value = (x.astype(jnp.bfloat16) for x in (query, key, value))
    mixed = jax.nn.dot_product_attention(query, key, value, mask=mask, implementation="cudnn")
    return mixed.astype(jnp.float32)


@functools.cache
def has_fused_attention(length: int, heads: int, head_width: int) -> bool:
    """Whether cuDNN compiles this shape, backward pass included."""
    if jax.default_backend() != "gpu":
        return False
    x = jax.ShapeDtypeStruct((2, length, heads, head_width), jnp.float32)
    mask = jax.ShapeDtypeStruct((2, 1, length, length), jnp.bool_)
    gradient = jax.grad(lambda *inputs: _fused_attention(*inputs).sum(), (0, 1, 2))
    try:
        jax.jit(gradient).lower(x, x, x, mask).compile()
    except Exception as error:  # Support depends on the card, the cuDNN version and the shape.
        cause = (str(error) or repr(error)).splitlines()[0][:200]
        notices.warning("cuDNN cannot attend over %d tokens, so XLA does (%s)", length, cause)
        return False
    return True

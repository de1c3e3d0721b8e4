<?php

declare(strict_types=1);

namespace Talario\NN;

use Closure;
use Override;
use Talario\Internal\Layers\TransformerLayer;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Modules\Key;
use Talario\Tensor;

/** Self-attention and a feed-forward network, each with a residual connection and a layer norm. */
class TransformerEncoderLayer extends TransformerLayer
{
    #[Key('self_attn')]
    public MultiheadAttention $selfAttn;
    public Linear $linear1;
    public Dropout $dropout;
    public Linear $linear2;
    public Module $norm1;
    public Module $norm2;
    public Dropout $dropout1;
    public Dropout $dropout2;
    public string|Closure|Module $activation;

    /** The masks are those of `MultiheadAttention`. */
    public function forward(
        Tensor $src,
        ?Tensor $srcMask = null,
        ?Tensor $srcKeyPaddingMask = null,
        bool $isCausal = false,
    ): Tensor {
        $x = $this->blockInput($src, $this->norm1);
        /** @var array{Tensor, null} $attended */
        $attended = ($this->selfAttn)($x, $x, $x, $srcKeyPaddingMask, false, $srcMask, isCausal: $isCausal);
        $src = $this->addBlock($src, Hooks::call($this->dropout1, $attended[0]), $this->norm1);

        $x = self::activate($this->activation, Hooks::call($this->linear1, $this->blockInput($src, $this->norm2)));
        $x = Hooks::call($this->linear2, Hooks::call($this->dropout, $x));
        return $this->addBlock($src, Hooks::call($this->dropout2, $x), $this->norm2);
    }

    /** @internal */
    #[Override]
    protected function build(
        Closure $attention,
        array $feedForward,
        Closure $norm,
        Closure $dropout,
        string|Closure|Module $activation,
    ): void {
        [$this->selfAttn, $this->activation] = [$attention(), $activation];
        [$this->linear1, $this->linear2] = $feedForward;
        [$this->norm1, $this->norm2] = [$norm(), $norm()];
        [$this->dropout, $this->dropout1, $this->dropout2] = [$dropout(), $dropout(), $dropout()];
    }
}

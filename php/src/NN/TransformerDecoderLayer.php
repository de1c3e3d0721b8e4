<?php

declare(strict_types=1);

namespace Talario\NN;

use Closure;
use Override;
use Talario\Internal\Layers\TransformerLayer;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Modules\Key;
use Talario\Tensor;

/** Self-attention, attention to an encoder's output (the memory), and a feed-forward network. */
class TransformerDecoderLayer extends TransformerLayer
{
    #[Key('self_attn')]
    public MultiheadAttention $selfAttn;
    #[Key('multihead_attn')]
    public MultiheadAttention $multiheadAttn;
    public Linear $linear1;
    public Dropout $dropout;
    public Linear $linear2;
    public Module $norm1;
    public Module $norm2;
    public Module $norm3;
    public Dropout $dropout1;
    public Dropout $dropout2;
    public Dropout $dropout3;
    public string|Closure|Module $activation;

    /** The masks are those of `MultiheadAttention`. */
    public function forward(
        Tensor $tgt,
        Tensor $memory,
        ?Tensor $tgtMask = null,
        ?Tensor $memoryMask = null,
        ?Tensor $tgtKeyPaddingMask = null,
        ?Tensor $memoryKeyPaddingMask = null,
        bool $tgtIsCausal = false,
        bool $memoryIsCausal = false,
    ): Tensor {
        $x = $this->blockInput($tgt, $this->norm1);
        /** @var array{Tensor, null} $attended */
        $attended = ($this->selfAttn)($x, $x, $x, $tgtKeyPaddingMask, false, $tgtMask, isCausal: $tgtIsCausal);
        $tgt = $this->addBlock($tgt, Hooks::call($this->dropout1, $attended[0]), $this->norm1);

        $x = $this->blockInput($tgt, $this->norm2);
        /** @var array{Tensor, null} $attended */
        $attended = ($this->multiheadAttn)(
            $x,
            $memory,
            $memory,
            $memoryKeyPaddingMask,
            false,
            $memoryMask,
            isCausal: $memoryIsCausal,
        );
        $tgt = $this->addBlock($tgt, Hooks::call($this->dropout2, $attended[0]), $this->norm2);

        $x = self::activate($this->activation, Hooks::call($this->linear1, $this->blockInput($tgt, $this->norm3)));
        $x = Hooks::call($this->linear2, Hooks::call($this->dropout, $x));
        return $this->addBlock($tgt, Hooks::call($this->dropout3, $x), $this->norm3);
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
        [$this->selfAttn, $this->multiheadAttn, $this->activation] = [$attention(), $attention(), $activation];
        [$this->linear1, $this->linear2] = $feedForward;
        [$this->norm1, $this->norm2, $this->norm3] = [$norm(), $norm(), $norm()];
        [$this->dropout, $this->dropout1] = [$dropout(), $dropout()];
        [$this->dropout2, $this->dropout3] = [$dropout(), $dropout()];
    }
}

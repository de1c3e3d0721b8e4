<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Talario\Internal\Pretrained\Loader;
use Talario\Internal\Pretrained\Text\EncoderOutput;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\NN\Functional as F;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Whisper's encoder: two convolutions over a spectrogram, and then a transformer.
 *
 * @internal
 */
final class AudioEncoder extends Module
{
    /** @var list<array{Tensor, Tensor}> The weight and the bias of each. */
    private array $convolutions = [];

    private readonly Tensor $positions;
    private readonly TransformerModel $stack;

    public function __construct(WhisperSpec $spec, Loader $loader)
    {
        $width = $spec->encoder->width;
        foreach ([$spec->mels, $width] as $step => $inputs) {
            $own = $loader->at('step', $step);
            $weight = $own->tensor('convolution', [$width, $inputs, 3]);
            $this->convolutions[] = [$weight, $own->tensor('convolution', [$width], 'bias')];
        }
        $this->positions = $loader->tensor('positions', [$spec->encoder->maxTokens, $width]);
        $this->stack = new TransformerModel($spec->encoder, $loader);
    }

    /** @param Tensor $features of shape [mels, frames] */
    public function forward(Tensor $features): EncoderOutput
    {
        $x = $features->unsqueeze(0);
        foreach ($this->convolutions as $step => [$weight, $bias]) {
            $x = F::gelu(F::conv1d($x, $weight, $bias, stride: $step === 0 ? 1 : WhisperSpec::STRIDE, padding: 1));
        }
        return new EncoderOutput($this->stack->encode(
            $x->transpose(1, 2)->contiguous()->add($this->positions->float()),
        ));
    }
}

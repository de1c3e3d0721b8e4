<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Embedding;
use Talario\NN\Functional as F;
use Talario\NN\LayerNorm;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\RMSNorm;
use Talario\Tensor;

/**
 * The embeddings and the stack of blocks of any family. The names of the properties are part of saved checkpoints.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each optional part of a spec is one branch.
 */
final class TransformerModel extends Module
{
    /** The stack that reads the input, if this one is the decoder of a text model. */
    private readonly ?self $encoder;

    /** Null if the stack takes vectors, such as an image's patches, in place of tokens. */
    private readonly ?Embedding $words;

    private readonly ?Embedding $positions;
    private readonly ?Embedding $segments;
    private readonly LayerNorm|RMSNorm|null $norm;

    /** @var list<TransformerBlock> */
    private array $layers = [];

    private readonly LayerNorm|RMSNorm|null $finalNorm;

    /** A language model's output layer, which may share its matrix with the word embeddings. */
    private readonly ?Linear $output;

    private readonly AttentionPositions $attentionPositions;

    /** @param bool $generates whether `logits()` will be called. If not, the output matrix is not loaded. */
    public function __construct(
        public readonly TransformerSpec $spec,
        Loader $loader,
        bool $generates = true,
    ) {
        $this->encoder = $spec->encoder === null ? null : new self($spec->encoder, $loader->within('encoder'));
        // A tied matrix may be stored under either name. If both are stored, transformers does not tie them.
        $isTied = $spec->tiesOutput && ($loader->find('words') === null || $loader->find('output') === null);
        $words = $isTied && $loader->find('output') !== null ? 'output' : 'words';
        $embedding = static fn(string $part, int $rows): ?Embedding => $loader->has($part) && $rows > 0
            ? $loader->embedding($part, $rows, $spec->width)
            : null;
        $this->words = $embedding($words, $spec->vocabulary);
        $this->positions = $embedding('positions', $this->words === null ? 0 : $spec->firstPosition + $spec->maxTokens);
        $this->segments = $embedding('segments', $spec->segments);
        $this->norm = $spec->optionalNorm($loader, 'embeddingNorm');
        for ($layer = 0; $layer < $spec->layers; $layer++) {
            $this->layers[] = new TransformerBlock($spec, $loader->at('layer', $layer), $layer);
        }
        $this->finalNorm = $spec->optionalNorm($loader, 'finalNorm');
        $this->output = $generates && $loader->has('output')
            ? $loader->output($isTied ? $words : 'output', $spec->vocabulary, $spec->width)
            : null;
        if ($this->output !== null && $loader->has('outputBias') && $loader->find('outputBias', '') !== null) {
            $this->output->bias = $loader->tensor('outputBias', [1, $spec->vocabulary], '')->float()->flatten();
        }
        $this->attentionPositions = new AttentionPositions($spec, $loader);
    }

    /**
     * With an encoder, the decoder reads the same text moved one token to the right, as BART does when it classifies.
     *
     * @param bool $firstOnly whether only each text's first token is wanted, which saves most of the last layer
     * @return Tensor a vector for each token, of shape [texts, tokens, width]
     */
    public function forward(Tokens $tokens, bool $firstOnly = false): Tensor
    {
        [$source, $packing] = [$this->source($tokens), Packing::of($tokens)];
        $tokens = $source === null ? $tokens : $tokens->shifted($this->spec->startId);
        // Padding comes last, so the causal rule hides it already.
        $padding = $this->spec->isCausal ? null : $tokens->attentionMask();
        return $this->encode($this->embed($tokens, null), $firstOnly, $padding, $source, $packing);
    }

    /**
     * The same for vectors of shape [batch, tokens, width], to which any learned positions have been added.
     *
     * @param ?Tensor $padding false for padding, of shape [batch, 1, 1, tokens]
     */
    public function encode(
        Tensor $x,
        bool $firstOnly = false,
        ?Tensor $padding = null,
        ?EncoderOutput $source = null,
        ?Packing $packing = null,
    ): Tensor {
        $inputs = $this->attentionPositions->inputs($x, $padding, null, $source);
        $firstOnly = $firstOnly && $this->attentionPositions->isEmpty() && $source === null;
        $x = $this->blocks($packing?->pack($x) ?? $x, $inputs, $firstOnly, $packing);
        $x = Hooks::call($this->finalNorm, $x);
        return $firstOnly ? $x : $packing?->unpack($x) ?? $x;
    }

    /** The encoder's output for some texts, or null if there is no encoder. */
    public function source(Tokens $tokens): ?EncoderOutput
    {
        $states = $this->encoder?->forward($tokens);
        return $states === null ? null : new EncoderOutput($states, $tokens->attentionMask());
    }

    /**
     * One pass of generation, which adds these tokens to the cache and gives a vector for each.
     *
     * @param Tensor $ids of shape [1, tokens]
     */
    public function advance(Tensor $ids, PromptPass|TokenPass $pass, ?EncoderOutput $source): Tensor
    {
        $x = $this->embed(new Tokens($ids), $pass->positions);
        $x = $this->blocks($x, $this->attentionPositions->inputs($x, null, $pass, $source))[0];
        return Hooks::call($this->finalNorm, $x);
    }

    public function device(): string
    {
        return $this->words()->weight->device();
    }

    /** A language model's scores for the token that follows each of the vectors that `forward()` or `advance()` gave. */
    public function logits(Tensor $vectors): Tensor
    {
        assert($this->output !== null, 'only a language model has logits');
        $scale = $this->spec->outputScale;
        return Hooks::call($this->output, $scale === 1.0 ? $vectors : $vectors->mul($scale));
    }

    /** @param ?Tensor $positions by default, they count from 0 */
    private function embed(Tokens $tokens, ?Tensor $positions): Tensor
    {
        [$spec, $ids, $paddingId] = [$this->spec, $tokens->ids, $this->spec->paddingId];
        $x = Hooks::call($this->words(), $tokens->padding === 0 ? $ids : $ids->clampMin(0))->float();
        $x = $spec->embeddingScale === 1.0 ? $x : $x->mul($spec->embeddingScale);
        if ($this->segments !== null) {
            $x = $x->add(
                $tokens->segments === null
                    ? $this->segments->weight[0]
                    : Hooks::call($this->segments, $tokens->segments),
            );
        }
        if ($this->positions === null) {
            return $x;
        }
        if ($paddingId !== null) {
            $counts = $ids->ne($paddingId);
            $learned = Hooks::call($this->positions, $counts->cumsum(1)->mul($counts)->add($paddingId));
        } elseif ($positions !== null) {
            $learned = Hooks::call($this->positions, $positions->add($spec->firstPosition));
        } else {
            $learned = $this->positions->weight->narrow(0, $spec->firstPosition, $ids->size(1));
        }
        return $x->add($learned->float());
    }

    /** @param list<AttentionInputs> $inputs for each layer */
    private function blocks(Tensor $x, array $inputs, bool $firstOnly = false, ?Packing $packing = null): Tensor
    {
        $x = Hooks::call($this->norm, $x);
        $x = $this->training() ? F::dropout($x, $this->spec->embeddingDropout) : $x;
        foreach ($this->layers as $layer => $block) {
            $x = Hooks::call($block, $x, $inputs[$layer], $firstOnly && $layer === ($this->spec->layers - 1), $packing);
        }
        return $x;
    }

    private function words(): Embedding
    {
        assert($this->words !== null, 'only a stack with embeddings is given tokens');
        return $this->words;
    }
}

<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Generator;
use Talario\Tensor;

/**
 * One run of a language model, from a prompt to an end token. `sample()` or a `BeamSearch` chooses the tokens.
 *
 * @internal
 */
final class Generation
{
    private readonly KeyValueCache $cache;

    /**
     * @param list<int> $prompt the decoder's first tokens, one or more
     * @param int $maxNewTokens must fit into the model's context after the prompt
     * @param list<int> $endIds
     * @param Closure(Tensor, list<int>): Tensor $process applies penalties and bans to the next token's scores, given
     *     the prompt and the tokens so far
     * @param ?EncoderOutput $source what a decoder with cross-attention attends to
     */
    public function __construct(
        private readonly TransformerModel $model,
        public readonly array $prompt,
        public readonly int $maxNewTokens,
        public readonly array $endIds,
        public readonly Closure $process,
        ?EncoderOutput $source = null,
    ) {
        $this->cache = new KeyValueCache($source);
    }

    /** @return Generator<int, int> the new tokens, each picked as soon as its logits are known, without the end token */
    public function sample(Sampler $sampler): Generator
    {
        $ids = $this->prompt;
        for ($step = 0; $step < $this->maxNewTokens; $step++) {
            $logits = $this->logits($step === 0 ? $ids : array_slice($ids, -1));
            $id = $sampler->pick(($this->process)($logits[0], $ids));
            if (in_array($id, $this->endIds, true)) {
                return;
            }
            $ids[] = $id;
            yield $id;
        }
    }

    /**
     * Runs the model one step further, and gives a row of logits for each beam.
     *
     * @param list<int> $ids the prompt at first, and then the last token of each beam
     * @param ?list<int> $parents for each beam, the beam of the last step that it continues
     */
    public function logits(array $ids, ?array $parents = null): Tensor
    {
        if ($parents !== null) {
            $this->cache->reorder($parents);
        }
        return $this->model->next(Tensor::from([$ids]), $this->cache);
    }
}

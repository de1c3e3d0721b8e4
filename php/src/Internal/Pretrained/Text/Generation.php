<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Generator;
use Talario\Tensor;
use Throwable;

/**
 * One run of a language model, from a prompt to an end token. `sample()` or a `BeamSearch` chooses the tokens.
 *
 * @internal
 */
final class Generation
{
    private bool $isStopped = false;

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
        private readonly ?EncoderOutput $source = null,
        private readonly ContextPool $contexts = new ContextPool(),
    ) {}

    /** @return Generator<int, int> the new tokens, each picked as soon as its logits are known, without the end token */
    public function sample(Sampler $sampler): Generator
    {
        foreach (self::sampleTogether([$this], [$sampler]) as $id) {
            yield $id;
        }
    }

    /**
     * The same for several runs of one model, which then reads its weights once for a token of each.
     *
     * @param non-empty-list<self> $runs they share their source, if they have one
     * @param list<Sampler> $samplers one for each
     * @return Generator<int, int> each token under the number of its run
     */
    public static function sampleTogether(array $runs, array $samplers): Generator
    {
        $active = array_filter($runs, static fn(self $run): bool => $run->maxNewTokens > 0);
        $texts = array_map(static fn(self $run): array => $run->prompt, $active);
        if ($texts === []) {
            return;
        }
        $context = $runs[0]->contexts->take($runs[0]->model, $runs[0]->source);
        try {
            yield from self::steps($context, $runs, $samplers, $texts);
        } catch (Throwable $error) {
            // Its cache may be half written, or have outgrown the memory limit.
            $context = null;
            throw $error;
        } finally {
            $runs[0]->contexts->giveBack($context);
        }
    }

    /** Ends this run after its latest token, while the others of its batch go on. */
    public function stop(): void
    {
        $this->isStopped = true;
    }

    /**
     * Lends a context to a search that chooses the tokens itself. If that fails, the context is dropped.
     *
     * @template T
     * @param Closure(DecodingContext): T $search
     * @return T
     */
    public function withContext(Closure $search): mixed
    {
        $context = $this->contexts->take($this->model, $this->source);
        $result = $search($context);
        $this->contexts->giveBack($context);
        return $result;
    }

    /**
     * @param list<self> $runs
     * @param list<Sampler> $samplers
     * @param non-empty-array<int, list<int>> $texts the prompts of the runs that take part
     * @return Generator<int, int>
     */
    private static function steps(DecodingContext $context, array $runs, array $samplers, array $texts): Generator
    {
        for ($logits = $context->start(array_values($texts)), $count = 1;; $count++) {
            $next = [];
            foreach (array_keys($texts) as $row => $at) {
                $id = $samplers[$at]->pick(($runs[$at]->process)($logits[$row], $texts[$at]));
                $hasEnded = in_array($id, $runs[$at]->endIds, true);
                if (!$hasEnded) {
                    yield $at => $id;
                }
                if ($hasEnded || $runs[$at]->isStopped || $count === $runs[$at]->maxNewTokens) {
                    unset($texts[$at]);
                } else {
                    [$texts[$at][], $next[$row]] = [$id, $id];
                }
            }
            if ($next === []) {
                return;
            }
            $logits = $context->step(array_values($next), array_keys($next));
        }
    }
}

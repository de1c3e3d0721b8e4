<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Speech;

use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Loader;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Text\BeamSearch;
use Talario\Internal\Pretrained\Text\DecodingContext;
use Talario\Internal\Pretrained\Text\EncoderOutput;
use Talario\Internal\Pretrained\Text\Generation;
use Talario\Internal\Pretrained\Text\GenerationConfig;
use Talario\Internal\Pretrained\Text\Sampler;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\Internal\Pretrained\Text\TransformerSpec;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * Whisper's decoder, which says of one window what is spoken in it, when, and in which language.
 *
 * @internal
 */
final class TextDecoder
{
    private readonly GenerationConfig $generation;
    private readonly Timestamps $timestamps;
    private readonly TransformerModel $model;

    public function __construct(
        Repository $repository,
        private readonly SpeechConfig $config,
        TransformerSpec $spec,
        Loader $loader,
    ) {
        $this->generation = new GenerationConfig($repository, $spec, handled: ['forced_decoder_ids']);
        $repository->config('generation_config.json')->expect(['stop_strings' => []]);
        $endId = $this->generation->endIds[0] ?? throw new FileException('it has no eos_token_id');
        // At least one time follows it.
        Check::between('generation_config.json', 1, $spec->vocabulary - 2, [
            'no_timestamps_token_id' => $config->noTimestampsId,
        ]);
        $this->timestamps = new Timestamps($config, $endId);
        $this->model = (new TransformerModel($spec, $loader))->eval();
    }

    /** @param ?int $numBeams by default, the repository's */
    public function search(?int $numBeams): BeamSearch|Sampler
    {
        return $this->generation->beamSearch($numBeams, null, null) ?? new Sampler(0.0, null, null, null);
    }

    /**
     * @param list<int> $prompt
     * @return array{list<array{int, ?int, list<int>}>, ?int} as `Timestamps::split()` gives it
     */
    public function write(EncoderOutput $speech, array $prompt, BeamSearch|Sampler $search, bool $hasTimes): array
    {
        $prompt = $hasTimes ? $prompt : [...$prompt, $this->config->noTimestampsId];
        [$processor, $room] = [$this->generation->processor(), $this->model->spec->maxTokens - count($prompt)];
        $process = function (Tensor $scores, array $ids) use ($processor, $prompt, $room, $hasTimes): Tensor {
            /** @var list<int> $ids */
            $new = array_slice($ids, count($prompt));
            $scores = $processor->apply($scores, $ids, count($new), isLast: count($new) === ($room - 1));
            return $hasTimes ? $this->timestamps->constrain($scores, $new) : $scores;
        };
        $generation = new Generation($this->model, $prompt, $room, $this->generation->endIds, $process, $speech);
        $ids = $search instanceof Sampler ? [...$generation->sample($search)] : $search->run($generation);
        return $this->timestamps->split($ids);
    }

    /** The token of the likeliest language. */
    public function language(EncoderOutput $speech): int
    {
        $logits = (new DecodingContext($this->model, $speech))->start([[$this->config->startId]])[0];
        $ids = array_values($this->config->languages);
        return $ids[(int) $logits->indexSelect(0, Tensor::from($ids, device: $logits->device()))->argmax()->item()];
    }
}

<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;

/**
 * A repository's settings for generation: generation_config.json, or in older repositories config.json.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each argument falls back on a setting.
 */
final class GenerationConfig
{
    // @mago-format-ignore-next
    /** Read by this class and by `LogitsProcessor`. */
    private const HONOURED = [
        'bad_words_ids', 'begin_suppress_tokens', 'bos_token_id', 'decoder_start_token_id', 'early_stopping',
        'eos_token_id', 'forced_bos_token_id', 'forced_eos_token_id', 'length_penalty', 'min_length', 'min_new_tokens',
        'min_p', 'no_repeat_ngram_size', 'num_beams', 'renormalize_logits', 'repetition_penalty', 'sequence_bias',
        'stop_strings', 'suppress_tokens', 'temperature', 'top_k', 'top_p',
    ];

    /** Settings that are supported only at these values. */
    private const NEUTRAL = [
        'constraints' => null,
        'dola_layers' => null,
        'encoder_no_repeat_ngram_size' => 0,
        'encoder_repetition_penalty' => 1,
        'exponential_decay_length_penalty' => null,
        'force_words_ids' => null,
        'forced_decoder_ids' => null,
        'guidance_scale' => 1,
        'max_time' => null,
        'num_beam_groups' => 1,
        'penalty_alpha' => 0,
        'token_healing' => false,
        'watermarking_config' => null,
    ];

    /** The same, for settings that matter only when the caller asks for sampling. */
    private const NEUTRAL_IN_SAMPLING = ['epsilon_cutoff' => 0, 'eta_cutoff' => 0, 'top_h' => null, 'typical_p' => 1];

    // @mago-format-ignore-next
    /** The call's arguments replace the first three. The rest concern speed, groups of beams, padding or extra outputs. */
    private const HARMLESS = [
        'do_sample', 'max_length', 'max_new_tokens', 'assistant_confidence_threshold', 'assistant_lookbehind',
        'cache_implementation', 'compile_config', 'disable_compile', 'diversity_penalty',
        'is_assistant', 'low_memory', 'max_cache_len', 'max_matching_ngram_size',
        'num_assistant_tokens', 'num_assistant_tokens_schedule', 'num_return_sequences', 'output_attentions',
        'output_hidden_states', 'output_logits', 'output_scores', 'pad_token_id', 'prefill_chunk_size',
        'prompt_lookup_num_tokens', 'remove_invalid_values', 'return_dict_in_generate',
        'return_legacy_cache', 'target_lookbehind', 'use_cache',
    ];

    /** @var list<int> The tokens that end a text. */
    public readonly array $endIds;

    /** @var list<int> A decoder's first tokens: after an encoder, or in place of an empty prompt. */
    public readonly array $startIds;

    /** @var list<string> */
    public readonly array $stops;

    private readonly Config $config;

    private readonly int $vocabulary;

    /**
     * @param array<string, int> $defaults the family's, for a repository without generation_config.json
     * @param list<string> $handled settings that are refused for other models, but that the caller honours
     */
    public function __construct(
        Repository $repository,
        TransformerSpec $spec,
        array $defaults = [],
        array $handled = [],
    ) {
        $model = $repository->config();
        if ($repository->text('generation_config.json') === null) {
            $this->config = $model->with(array_diff_key($defaults, array_flip($model->keys())));
        } else {
            $this->config = $repository->config('generation_config.json');
            $this->config->refuseOthers(self::keys());
        }
        $this->config->expect(array_diff_key(self::NEUTRAL, array_flip($handled)));
        // Only transformers' pipelines add a prefix. BART's is a space, which its generate() does without.
        $model->expect(['prefix' => $spec->encoder !== null && $model->raw('prefix') === ' ' ? ' ' : '']);
        $ids = fn(string $key): array => ($this->config->has($key) ? $this->config : $model)->ids($key);
        $this->startIds = $spec->encoder === null
            ? $ids('bos_token_id')
            : [$this->config->size('decoder_start_token_id', $spec->startId, 0)];
        [$this->endIds, $this->vocabulary] = [$ids('eos_token_id'), $spec->vocabulary];
        $this->stops = array_values($this->config->each('stop_strings', ''));
        // A bad setting is to be refused now, and not at the first call.
        $this->processor();
        $this->beamSearch(null, null, null);
    }

    /** @return list<string> every known key. The config.json of any older model may have them too. */
    public static function keys(): array
    {
        return [...self::HONOURED, ...self::HARMLESS, ...array_keys(self::NEUTRAL + self::NEUTRAL_IN_SAMPLING)];
    }

    /** Each argument that is not null replaces the repository's setting. */
    public function processor(
        ?float $repetitionPenalty = null,
        ?int $noRepeatNgramSize = null,
        ?int $minLength = null,
        ?int $minNewTokens = null,
        ?int $forcedBosTokenId = null,
        ?int $forcedEosTokenId = null,
    ): LogitsProcessor {
        if ($repetitionPenalty !== null && !($repetitionPenalty > 0 && is_finite($repetitionPenalty))) {
            $given = Show::value($repetitionPenalty);
            throw new ArgumentException("generate: repetitionPenalty must be above 0 and finite, not {$given}");
        }
        Check::between('generate', 0, Check::MAX_SIZE, [
            'noRepeatNgramSize' => $noRepeatNgramSize ?? 0,
            'minLength' => $minLength ?? 0,
            'minNewTokens' => $minNewTokens ?? 0,
        ]);
        Check::between('generate', 0, $this->vocabulary - 1, [
            'forcedBosTokenId' => $forcedBosTokenId ?? 0,
            'forcedEosTokenId' => $forcedEosTokenId ?? 0,
        ]);
        $config = $this->config->with([
            'repetition_penalty' => $repetitionPenalty,
            'no_repeat_ngram_size' => $noRepeatNgramSize,
            'min_length' => $minLength,
            'min_new_tokens' => $minNewTokens,
            'forced_bos_token_id' => $forcedBosTokenId,
            'forced_eos_token_id' => $forcedEosTokenId,
        ]);
        return new LogitsProcessor($config, $this->endIds, $this->vocabulary);
    }

    /** The same for beam search. It is null if there is only one beam. */
    public function beamSearch(?int $numBeams, ?float $lengthPenalty, bool|string|null $earlyStopping): ?BeamSearch
    {
        $own = $this->config->raw('early_stopping') === 'never' ? 'never' : $this->config->flag('early_stopping');
        if (is_string($earlyStopping) && $earlyStopping !== 'never') {
            throw new ArgumentException(
                "generate: earlyStopping must be true, false or 'never', not " . Show::value($earlyStopping),
            );
        }
        $beams = $numBeams ?? $this->config->size('num_beams', 1);
        return $beams === 1
            ? null
            : new BeamSearch(
                $beams,
                $lengthPenalty ?? $this->config->float('length_penalty', 1.0),
                $earlyStopping ?? $own,
            );
    }

    /** Greedy, unless an argument asks for sampling. The others then default to the repository's settings. */
    public function sampler(?float $temperature, ?int $topK, ?float $topP, ?int $seed): Sampler
    {
        if ($temperature === 0.0 || ($temperature ?? $topK ?? $topP) === null) {
            return new Sampler(0.0, $topK, $topP, $seed);
        }
        $this->config->expect(self::NEUTRAL_IN_SAMPLING);
        $ownTopK = $this->config->size('top_k', 0, 0);
        return new Sampler(
            $temperature ?? $this->config->float('temperature', 1.0),
            $topK ?? ($ownTopK === 0 ? null : $ownTopK),
            $topP ?? ($this->config->has('top_p') ? $this->config->float('top_p') : null),
            $seed,
            $this->config->float('min_p', 0.0),
        );
    }
}

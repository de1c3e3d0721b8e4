<?php

declare(strict_types=1);

namespace App;

use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\Relations\HasMany;
use Illuminate\Database\Eloquent\SoftDeletes;
use Talario\Laravel\AsTensor;

final class Customer extends Model
{
    use SoftDeletes;

    public $timestamps = false;

    protected $guarded = [];
    protected $hidden = ['spend'];
    protected $casts = ['churned' => 'bool', 'will_churn' => 'bool', 'embedding' => AsTensor::class];

    public function peers(): HasMany
    {
        return $this->hasMany(self::class, 'plan', 'plan');
    }
}
